/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * OpenSHMEM puts, gets and atomics, checked, on heap and on static data. With
 * the argument "wait", PE 0 then waits for a line of input.
 */

#include "pattern.h"

#include <shmem.h>

#define MAX_SIZE ((4 * MB) + 3)
#define ROUNDS   1000

typedef struct {
    long counter;
    int small_counter;
    long owner;
    long flag;
    uint8_t bytes[MAX_SIZE + (3 * GUARD_SIZE)];
} symmetric_t;

static int me, count, left, right;
static uint64_t serial;

static void check_put_get(symmetric_t *shared, size_t size)
{
    uint8_t *remote =
            shared->bytes + GUARD_SIZE + ((++serial * 7) % GUARD_SIZE);
    uint8_t *memory = allocate(size + (3 * GUARD_SIZE));
    uint8_t *local  = memory + GUARD_SIZE + (serial % GUARD_SIZE);

    guard_set(remote, size);
    pattern_fill(local, size, pattern_seed(me, right, serial));
    shmem_barrier_all();

    /* The fence alone puts the data ahead of the flag. */
    shmem_putmem_nbi(remote, local, size, right);
    shmem_fence();
    shmem_long_p(&shared->flag, (long)serial, right);
    shmem_long_wait_until(&shared->flag, SHMEM_CMP_EQ, (long)serial);
    guard_check("a put", remote, size, pattern_seed(left, me, serial));
    shmem_barrier_all();

    guard_set(local, size);
    shmem_getmem(local, remote, size, right);
    guard_check("a get", local, size, pattern_seed(me, right, serial));
    shmem_barrier_all();
    free(memory);
}

static void check_atomics(symmetric_t *shared)
{
    long previous = -1, ticket, found, winner;

    shared->counter       = 0;
    shared->small_counter = 0;
    shared->owner         = -1;
    shmem_barrier_all();

    found = shmem_long_atomic_compare_swap(&shared->owner, -1, me, 0);
    for (int i = 0; i < ROUNDS; ++i, previous = ticket) {
        ticket = shmem_long_atomic_fetch_add(&shared->counter, 1, 0);
        require(ticket > previous, "drew %ld after %ld", ticket, previous);
        shmem_int_atomic_add(&shared->small_counter, 3, 0);
    }
    shmem_barrier_all();

    winner = shmem_long_atomic_fetch(&shared->owner, 0);
    require((winner >= 0) && (found == ((winner == me) ? -1 : winner)),
            "a compare-and-swap found %ld, and %ld won", found, winner);
    require((shmem_long_g(&shared->counter, 0) == count * ROUNDS) &&
                    (shmem_int_g(&shared->small_counter, 0) ==
                     3 * count * ROUNDS),
            "an atomic add was lost");
    shmem_barrier_all();
}

static void check(symmetric_t *shared)
{
    static const size_t sizes[] = {1, 13, 4099, 70001, MAX_SIZE};

    for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
        check_put_get(shared, sizes[i]);
    }

    check_atomics(shared);
}

int main(int argc, char **argv)
{
    static symmetric_t in_data;
    symmetric_t *on_heap;
    uint64_t loopback;

    shmem_init();
    me    = shmem_my_pe();
    count = shmem_n_pes();
    left  = (me + count - 1) % count;
    right = (me + 1) % count;

    on_heap = shmem_calloc(1, sizeof(*on_heap));
    require(on_heap != NULL, "no room on the symmetric heap");
    loopback = loopback_bytes();
    check(on_heap);
    check(&in_data);
    if ((argc > 1) && (strcmp(argv[1], "wait") == 0) && (me == 0)) {
        await_line();
    }
    shmem_free(on_heap);

    if (me == 0) {
        report_success(count, loopback);
    }

    shmem_finalize();
    return EXIT_SUCCESS;
}
