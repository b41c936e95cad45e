/* SPDX-License-Identifier: BSD-3-Clause */

/* A job that only starts, meets and ends. */

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
