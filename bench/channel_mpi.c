/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench.h"
#include "windows.h"

#include "ucs/arch/cpu.h"

#include <mpi.h>

/* How long a busy sender computes, unless its message arrives before then */
#define COMPUTE_NS 1000000

enum {
    TAG_DATA,
    TAG_LAST
};

static MPI_Request requests[2 * BENCH_MAX_WINDOW];
static MPI_Status statuses[2 * BENCH_MAX_WINDOW];
static int posted;
static MPI_Datatype type;
static size_t type_size;
static uint64_t *received;

static void free_type(void)
{
    if (type_size != 0) {
        MPI_Type_free(&type);
    }
}

void channel_open(const char *variant, size_t size, char **tx_p, char **rx_p)
{
    int rank;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bench_join(rank);
    received = bench_shared(sizeof(*received));
}

void channel_close(void)
{
    free_type();
    windows_free();
    MPI_Finalize();
}

/* Every pattern has finished all its messages. */
void channel_progress(void)
{
}

void channel_post_send(const void *buffer, size_t size)
{
    MPI_Isend(buffer, size, MPI_BYTE, !bench_rank, TAG_DATA, MPI_COMM_WORLD,
              &requests[posted++]);
}

void channel_post_recv(void *buffer, size_t size)
{
    MPI_Irecv(buffer, size, MPI_BYTE, !bench_rank, TAG_DATA, MPI_COMM_WORLD,
              &requests[posted++]);
}

void channel_wait(void)
{
    /* NOLINTNEXTLINE(*MPI-Checker): other functions have posted them */
    MPI_Waitall(posted, requests, statuses);
    posted = 0;
}

void channel_send(const void *buffer, size_t size)
{
    MPI_Send(buffer, size, MPI_BYTE, !bench_rank, TAG_DATA, MPI_COMM_WORLD);
}

void channel_recv(void *buffer, size_t size)
{
    MPI_Recv(buffer, size, MPI_BYTE, !bench_rank, TAG_DATA, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
}

/* Ping-pong of every other block of 128 bytes */
static unsigned mpi_strided(const bench_row_t *row)
{
    if (type_size != row->size) {
        free_type();
        type_size = row->size;
        MPI_Type_vector(row->size / 128, 128, 256, MPI_BYTE, &type);
        MPI_Type_commit(&type);
    }

    for (int turn = 0; turn < 2; ++turn) {
        if (turn == bench_rank) {
            MPI_Send(row->tx, 1, type, !bench_rank, TAG_DATA, MPI_COMM_WORLD);
        } else {
            MPI_Recv(row->rx, 1, type, !bench_rank, TAG_DATA, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        }
    }

    return 2;
}

/* The receiver posts nothing until a last message has arrived. */
static unsigned mpi_unexpected(const bench_row_t *row)
{
    if (bench_rank == 1) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, TAG_LAST, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }

    for (int i = 0; i < BENCH_MAX_WINDOW; ++i) {
        if (bench_rank == 0) {
            channel_post_send(row->tx, row->size);
        } else {
            channel_post_recv(row->rx, row->size);
        }
    }

    if (bench_rank == 0) {
        MPI_Send(NULL, 0, MPI_BYTE, 1, TAG_LAST, MPI_COMM_WORLD);
    }

    channel_wait();
    MPI_Barrier(MPI_COMM_WORLD);
    return BENCH_MAX_WINDOW;
}

/* The sender makes no call between MPI_Isend() and the message's arrival. */
static unsigned mpi_busy_sender(const bench_row_t *row)
{
    static uint64_t count;
    uint64_t start;

    ++count;
    if (bench_rank == 0) {
        channel_recv(row->rx, row->size);
        bench_read(row->rx, row->size);
        xns_store_release(received, count);
    } else {
        bench_write(row->tx, row->size);
        channel_post_send(row->tx, row->size);
        for (start = xns_time_ns(); (xns_load_acquire(received) < count) &&
                                    (xns_time_ns() - start < COMPUTE_NS);) {
        }
        channel_wait();
    }

    return 1;
}

static unsigned mpi_allreduce(const bench_row_t *row)
{
    MPI_Allreduce(row->tx, row->rx, row->size / sizeof(int), MPI_INT, MPI_BXOR,
                  MPI_COMM_WORLD);
    return 1;
}

static unsigned mpi_alltoall(const bench_row_t *row)
{
    MPI_Alltoall(row->tx, row->size, MPI_BYTE, row->rx, row->size, MPI_BYTE,
                 MPI_COMM_WORLD);
    return 1;
}

static const bench_pattern_t own_patterns[] = {
        {"strided", mpi_strided},         {"unexpected", mpi_unexpected},
        {"busy-sender", mpi_busy_sender}, {"allreduce", mpi_allreduce},
        {"alltoall", mpi_alltoall},       {NULL, NULL}};

const bench_pattern_t *const channel_patterns[] = {bench_patterns, own_patterns,
                                                   window_patterns, NULL};
