/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * rma KIND...: the checks of windows.h on windows of the kinds named: create,
 * allocate, dynamic and shared. The last is among the ranks that MPI says share
 * memory.
 */

#include "windows.h"

int main(int argc, char **argv)
{
    uint64_t loopback;

    MPI_Init(&argc, &argv);
    windows_init();
    require(argc > 1, "needs a kind of window");

    MPI_Barrier(MPI_COMM_WORLD);
    loopback = loopback_bytes();
    for (int i = 1; i < argc; ++i) {
        if (strcmp(argv[i], "shared") == 0) {
            check_shared_window();
        } else {
            check_window(argv[i], 1);
        }
    }

    MPI_Group_free(&everyone);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        report_success(ranks, loopback);
    }

    return MPI_Finalize();
}
