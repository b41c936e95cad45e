/* SPDX-License-Identifier: BSD-3-Clause */

#include "windows.h"

#include "ucs/arch/cpu.h"

#include <mpi.h>
#include <stdlib.h>

/* Epochs use the halves by turns, so the target may touch the other meanwhile.
 */
#define HALF (1ul << 20)

/* In one epoch */
#define MAX_OPERATIONS 16
#define EPOCH_BYTES    (256ul * 1024)

typedef enum {
    PUT,
    GET,
    ACCUMULATE,
    FETCH_AND_OP
} operation_t;

typedef struct {
    const char *variant;
    bool is_created;
    bool has_locks;
    char *base; /* NULL until the first use */
    MPI_Win handle;
    unsigned epochs;
} window_t;

static window_t windows[] = {
        {.variant = "created+fence", .is_created = true},
        {.variant = "created+lock", .is_created = true, .has_locks = true},
        {.variant = "allocated+fence"},
        {.variant = "allocated+lock", .has_locks = true},
        {.variant = NULL}};

static void window_open(window_t *window)
{
    if (window->is_created) {
        window->base = malloc(2 * HALF);
        bench_check(window->base != NULL, "malloc");
        MPI_Win_create(window->base, 2 * HALF, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                       &window->handle);
    } else {
        MPI_Win_allocate(2 * HALF, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                         &window->base, &window->handle);
    }

    bench_write(window->base, 2 * HALF);
    if (window->has_locks) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        MPI_Win_fence(0, window->handle);
    }
}

static window_t *window_of(const bench_row_t *row)
{
    window_t *window = windows;

    while ((window->variant != NULL) &&
           (strcmp(window->variant, row->variant) != 0)) {
        ++window;
    }

    bench_check((window->variant != NULL) && (row->size <= HALF),
                "finding a window");
    if (window->base == NULL) {
        window_open(window);
    }

    return window;
}

void windows_free(void)
{
    for (window_t *window = windows; window->variant != NULL; ++window) {
        if (window->base != NULL) {
            MPI_Win_free(&window->handle);
            free(window->is_created ? window->base : NULL);
        }
    }
}

static void window_issue(const window_t *window, operation_t operation,
                         const bench_row_t *row, size_t offset)
{
    const MPI_Aint target = (MPI_Aint)(((window->epochs % 2) * HALF) + offset);
    const int size        = (int)row->size;
    const int words       = size / (int)sizeof(uint64_t);

    switch (operation) {
    case PUT:
        MPI_Put(row->tx + offset, size, MPI_BYTE, 1, target, size, MPI_BYTE,
                window->handle);
        break;
    case GET:
        MPI_Get(row->rx + offset, size, MPI_BYTE, 1, target, size, MPI_BYTE,
                window->handle);
        break;
    case ACCUMULATE:
        MPI_Accumulate(row->tx + offset, words, MPI_UINT64_T, 1, target, words,
                       MPI_UINT64_T, MPI_SUM, window->handle);
        break;
    case FETCH_AND_OP:
        MPI_Fetch_and_op(row->tx + offset, row->rx + offset, MPI_UINT64_T, 1,
                         target, MPI_SUM, window->handle);
        break;
    }
}

static void window_as_origin(const window_t *window, operation_t operation,
                             const bench_row_t *row, size_t bytes)
{
    if (operation != GET) {
        bench_write(row->tx, bytes);
    }

    if (window->has_locks) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window->handle);
    }

    for (size_t offset = 0; offset < bytes; offset += row->size) {
        window_issue(window, operation, row, offset);
    }

    if (window->has_locks) {
        MPI_Win_unlock(1, window->handle);
    }
}

/* Where there are locks, the target waits in a barrier. */
static unsigned window_epoch(const bench_row_t *row, operation_t operation)
{
    const unsigned count =
            xns_max(1, xns_min(MAX_OPERATIONS, EPOCH_BYTES / row->size));
    const size_t bytes  = count * row->size;
    window_t *window    = window_of(row);
    const unsigned half = window->epochs % 2;

    if (bench_rank == 0) {
        window_as_origin(window, operation, row, bytes);
    } else if (operation == GET) {
        bench_write(window->base + (!half * HALF), bytes);
    }

    if (window->has_locks) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        MPI_Win_fence(0, window->handle);
    }

    if ((bench_rank == 0) && (operation == GET)) {
        bench_read(row->rx, bytes);
    } else if ((bench_rank == 1) && (operation != GET)) {
        bench_read(window->base + (half * HALF), bytes);
    }

    ++window->epochs;
    return count;
}

static unsigned window_put(const bench_row_t *row)
{
    return window_epoch(row, PUT);
}

static unsigned window_get(const bench_row_t *row)
{
    return window_epoch(row, GET);
}

static unsigned window_accumulate(const bench_row_t *row)
{
    return window_epoch(row, ACCUMULATE);
}

static unsigned window_fetch_and_op(const bench_row_t *row)
{
    return window_epoch(row, FETCH_AND_OP);
}

const bench_pattern_t window_patterns[] = {
        {"put", window_put},
        {"get", window_get},
        {"accumulate", window_accumulate},
        {"fetch-and-op", window_fetch_and_op},
        {NULL, NULL}};
