/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * many_windows COUNT BYTES [shared]: allocate so many windows, put a word into
 * each of the neighbour's, and check them all.
 *
 * It stops twice, for the test to act or to look: before it allocates, and
 * while all windows are open. Rank 0 then prints "waiting" and reads a line.
 */

#include "pattern.h"

#include <mpi.h>

static void wait_for_test(int rank)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        await_line();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, ranks, count, **bases;
    MPI_Win *windows;
    uint64_t loopback;

    require(argc >= 3, "usage: many_windows COUNT BYTES [shared]");
    count   = (int)strtol(argv[1], NULL, 10);
    windows = allocate(count * sizeof(MPI_Win));
    bases   = allocate(count * sizeof(*bases));
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    wait_for_test(rank);

    loopback = loopback_bytes();
    for (int i = 0; i < count; ++i) {
        ((argc > 3) ? MPI_Win_allocate_shared : MPI_Win_allocate)(
                strtol(argv[2], NULL, 10), sizeof(int), MPI_INFO_NULL,
                MPI_COMM_WORLD, &bases[i], &windows[i]);
        *bases[i] = -1;
    }

    for (int i = 0; i < count; ++i) {
        MPI_Win_fence(0, windows[i]);
        MPI_Put(&i, 1, MPI_INT, (rank + 1) % ranks, 0, 1, MPI_INT, windows[i]);
        MPI_Win_fence(0, windows[i]);
        require(*bases[i] == i, "the put to window %d was lost", i);
    }

    wait_for_test(rank);
    if (rank == 0) {
        report_success(ranks, loopback);
    }

    for (int i = 0; i < count; ++i) {
        MPI_Win_free(&windows[i]);
    }

    free(bases);
    free(windows);
    return MPI_Finalize();
}
