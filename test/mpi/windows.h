/* SPDX-License-Identifier: BSD-3-Clause */

/* One-sided operations with checked data, under each kind of synchronisation.
 */

#ifndef TEST_WINDOWS_H_
#define TEST_WINDOWS_H_

#include "pattern.h"

#include <mpi.h>
#include <stddef.h>

#define MAX_SIZE     (MB + 3)
#define SUM_COUNT    3001
#define FETCH_ROUNDS 20

/* What each rank exposes */
typedef struct {
    int64_t counter;
    int64_t owner;
    int64_t sums[SUM_COUNT];
    uint8_t bytes[MAX_SIZE + (3 * GUARD_SIZE)];
} exposed_t;

typedef enum {
    SYNC_FENCE,
    SYNC_PSCW,
    SYNC_LOCK,
    SYNC_LAST
} sync_t;

static int rank, ranks, left, right;
static MPI_Group everyone;
static MPI_Win window;
static exposed_t *mine;
static MPI_Aint *bases; /* The displacement of each rank's exposed_t */
static sync_t sync_kind;
static uint64_t serial;

#define AT(_rank, _field) (bases[_rank] + (MPI_Aint)offsetof(exposed_t, _field))

/* Brings the window's public and private copies together. */
static void settle(void)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Win_unlock(rank, window);
}

static void begin_epoch(int target)
{
    if (sync_kind == SYNC_FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    } else if (sync_kind == SYNC_PSCW) {
        MPI_Win_post(everyone, 0, window);
        MPI_Win_start(everyone, 0, window);
    } else {
        settle();
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    }
}

static void end_epoch(int target)
{
    if (sync_kind == SYNC_FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    } else if (sync_kind == SYNC_PSCW) {
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_unlock(target, window);
        MPI_Barrier(MPI_COMM_WORLD);
        settle();
    }
}

static void check_put_get(size_t size)
{
    size_t offset   = GUARD_SIZE + ((++serial * 7) % GUARD_SIZE);
    uint8_t *memory = allocate(size + (3 * GUARD_SIZE));
    uint8_t *local  = memory + GUARD_SIZE + (serial % GUARD_SIZE);

    guard_set(mine->bytes + offset, size);
    pattern_fill(local, size, pattern_seed(rank, right, serial));
    begin_epoch(right);
    MPI_Put(local, size, MPI_BYTE, right, AT(right, bytes) + offset, size,
            MPI_BYTE, window);
    end_epoch(right);
    guard_check("a put", mine->bytes + offset, size,
                pattern_seed(left, rank, serial));

    pattern_fill(mine->bytes + offset, size, pattern_seed(rank, left, ~serial));
    guard_set(local, size);
    begin_epoch(right);
    MPI_Get(local, size, MPI_BYTE, right, AT(right, bytes) + offset, size,
            MPI_BYTE, window);
    end_epoch(right);
    guard_check("a get", local, size, pattern_seed(right, rank, ~serial));
    free(memory);
}

static void check_accumulate(int target)
{
    static int64_t terms[SUM_COUNT];

    for (int64_t i = 0; i < SUM_COUNT; ++i) {
        mine->sums[i] = i;
        terms[i]      = (i << 32) + rank;
    }

    begin_epoch(target);
    MPI_Accumulate(terms, SUM_COUNT, MPI_INT64_T, target, AT(target, sums),
                   SUM_COUNT, MPI_INT64_T, MPI_SUM, window);
    end_epoch(target);

    for (int64_t i = 0; (rank == target) && (i < SUM_COUNT); ++i) {
        require(mine->sums[i] ==
                        i + (ranks * (i << 32)) + (ranks * (ranks - 1) / 2),
                "element %ld of an accumulate is wrong", i);
    }
}

/* Each ticket must be drawn exactly once. */
static void check_fetch_and_op(int target)
{
    int total  = ranks * FETCH_ROUNDS;
    int *draws = allocate(total * sizeof(*draws));
    int64_t tickets[FETCH_ROUNDS];
    int64_t one = 1;

    mine->counter = 0;
    begin_epoch(target);
    for (int i = 0; i < FETCH_ROUNDS; ++i) {
        MPI_Fetch_and_op(&one, &tickets[i], MPI_INT64_T, target,
                         AT(target, counter), MPI_SUM, window);
    }
    end_epoch(target);

    memset(draws, 0, total * sizeof(*draws));
    for (int i = 0; i < FETCH_ROUNDS; ++i) {
        require((tickets[i] >= 0) && (tickets[i] < total), "drew ticket %ld",
                tickets[i]);
        ++draws[tickets[i]];
    }

    MPI_Allreduce(MPI_IN_PLACE, draws, total, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < total; ++i) {
        require(draws[i] == 1, "ticket %d was drawn %d times", i, draws[i]);
    }

    require((rank != target) || (mine->counter == total), "counted to %ld",
            mine->counter);
    free(draws);
}

/* One rank wins, and each of the others is told which. */
static void check_compare_and_swap(int target)
{
    int64_t nobody = -1, me = rank, found, winner;

    mine->owner = nobody;
    begin_epoch(target);
    MPI_Compare_and_swap(&me, &nobody, &found, MPI_INT64_T, target,
                         AT(target, owner), window);
    end_epoch(target);

    winner = mine->owner;
    MPI_Bcast(&winner, 1, MPI_INT64_T, target, MPI_COMM_WORLD);
    require((winner >= 0) && (winner < ranks) &&
                    (found == ((winner == me) ? nobody : winner)),
            "a compare-and-swap found %ld, and %ld won", found, winner);
}

static void check_window(const char *kind, int with_swaps)
{
    static const size_t sizes[] = {1, 13, 4099, 70001, MAX_SIZE};
    exposed_t *own_memory       = allocate(sizeof(exposed_t));
    MPI_Aint base               = 0;

    mine = own_memory;
    if (strcmp(kind, "create") == 0) {
        MPI_Win_create(mine, sizeof(*mine), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                       &window);
    } else if (strcmp(kind, "allocate") == 0) {
        MPI_Win_allocate(sizeof(*mine), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine,
                         &window);
    } else {
        require(strcmp(kind, "dynamic") == 0, "unknown window '%s'", kind);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_attach(window, mine, sizeof(*mine));
        MPI_Get_address(mine, &base);
    }

    MPI_Allgather(&base, 1, MPI_AINT, bases, 1, MPI_AINT, MPI_COMM_WORLD);
    for (sync_kind = 0; sync_kind < SYNC_LAST; ++sync_kind) {
        for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
            check_put_get(sizes[i]);
        }
        check_accumulate((int)sync_kind % ranks);
        check_fetch_and_op((int)sync_kind % ranks);
        if (with_swaps) {
            check_compare_and_swap((int)sync_kind % ranks);
        }
    }

    if (base != 0) {
        MPI_Win_detach(window, mine);
    }
    MPI_Win_free(&window);
    free(own_memory);
}

static void check_shared_window(void)
{
    int node_rank, node_ranks, unit;
    uint8_t *data;
    MPI_Aint size;
    MPI_Comm node;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                        &node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_size(node, &node_ranks);
    MPI_Win_allocate_shared(MAX_SIZE, 1, MPI_INFO_NULL, node, &data, &window);

    MPI_Win_fence(0, window);
    pattern_fill(data, MAX_SIZE, pattern_seed(node_rank, 0, 0));
    MPI_Win_fence(0, window);
    for (int peer = 0; peer < node_ranks; ++peer) {
        MPI_Win_shared_query(window, peer, &size, &unit, &data);
        pattern_check("a shared window", data, MAX_SIZE,
                      pattern_seed(peer, 0, 0));
    }
    MPI_Win_fence(0, window);

    MPI_Win_free(&window);
    MPI_Comm_free(&node);
    if (rank == 0) {
        printf("%d ranks shared a window\n", node_ranks);
    }
}

static void windows_init(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    require(ranks >= 2, "needs two ranks");
    left  = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    bases = allocate(ranks * sizeof(*bases));
}

#endif
