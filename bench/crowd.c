/* SPDX-License-Identifier: BSD-3-Clause */

/* A job of collectives, for more ranks than cores. Prints its seconds. */

#include <mpi.h>
#include <stdio.h>

#define MAX_RANKS 16
#define MAX_COUNT 16384
#define ROUNDS    200

static int in[MAX_RANKS * MAX_COUNT], out[MAX_RANKS * MAX_COUNT];

static void one_round(void)
{
    for (int count = 1; count <= MAX_COUNT; count *= 4) {
        MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Alltoall(in, count, MPI_INT, out, count, MPI_INT, MPI_COMM_WORLD);
        MPI_Bcast(in, count, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

int main(void)
{
    int rank, size;
    double start;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size > MAX_RANKS) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }

    one_round();
    start = MPI_Wtime();
    for (int i = 0; i < ROUNDS; ++i) {
        one_round();
    }

    if (rank == 0) {
        printf("%g\n", MPI_Wtime() - start);
    }

    MPI_Finalize();
    return 0;
}
