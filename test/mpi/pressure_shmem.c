/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * pressure_shmem DATA FLAG: OpenSHMEM bursts at a PE that makes no call for a
 * while. Each argument is "heap" or "static", and says where the data lies, and
 * where the flag that announces it. Only the heap is mapped by peers.
 */

#include "pressure.h"

#include <shmem.h>

#define ORIGIN 0
#define TARGET 1

#define ATOMICS 2000

typedef struct {
    long flag;
    long counter;
    int small_counter;
    uint8_t burst[BURST_SIZE];
} symmetric_t;

typedef enum {
    BY_FENCE,
    BY_QUIET,
    BY_BARRIER,
    BY_LAST
} order_t;

static int me, serial;
static symmetric_t *data;
static long *flag;
static uint8_t local[BURST_SIZE];

static void meet_and_stall(void)
{
    shmem_barrier_all();
    if (me == TARGET) {
        stall();
    }
}

/* Returns in the target once it may look at what the origin has issued. */
static void announce(order_t order)
{
    if (order == BY_BARRIER) {
        shmem_barrier_all();
    } else if (me == TARGET) {
        shmem_long_wait_until(flag, SHMEM_CMP_EQ, serial);
    } else {
        if (order == BY_FENCE) {
            shmem_fence();
        } else {
            shmem_quiet();
        }
        shmem_long_p(flag, serial, TARGET);
    }
}

static void check_puts(order_t order)
{
    static const char *const names[] = {"a put before a fence",
                                        "a put before a quiet",
                                        "a put before a barrier"};

    ++serial;
    if (me == ORIGIN) {
        burst_fill(local, serial);
    } else {
        burst_clear(data->burst);
    }

    meet_and_stall();
    for (int i = 0; (me == ORIGIN) && (i < PIECES); ++i) {
        shmem_putmem_nbi(data->burst + piece_offset(i), local + piece_offset(i),
                         piece_length(i), TARGET);
    }

    announce(order);
    if (me == TARGET) {
        burst_check(names[order], data->burst, serial);
    }
    shmem_barrier_all();
}

static void check_gets(void)
{
    ++serial;
    if (me == ORIGIN) {
        burst_clear(local);
    } else {
        burst_fill(data->burst, serial);
    }

    meet_and_stall();
    if (me == ORIGIN) {
        for (int i = 0; i < PIECES; ++i) {
            shmem_getmem_nbi(local + piece_offset(i),
                             data->burst + piece_offset(i), piece_length(i),
                             TARGET);
        }

        shmem_quiet();
        burst_check("a get", local, serial);
    }
    shmem_barrier_all();
}

/* Each term differs, which shows one that is read after its call returned. */
static void check_adds(order_t order)
{
    const long sum = (long)ATOMICS * (ATOMICS + 1) / 2;

    ++serial;
    data->counter       = 0;
    data->small_counter = 0;
    meet_and_stall();
    for (int i = 1; (me == ORIGIN) && (i <= ATOMICS); ++i) {
        shmem_long_atomic_add(&data->counter, (long)i << 32, TARGET);
        shmem_int_atomic_add(&data->small_counter, i, TARGET);
    }

    announce(order);
    require((me == ORIGIN) || ((data->small_counter == sum) &&
                               (data->counter == sum << 32)),
            "an atomic add is missing");
    shmem_barrier_all();
}

static void check_fetches(void)
{
    data->counter = 0;
    meet_and_stall();
    for (long round = 0; (me == ORIGIN) && (round < 5); ++round) {
        for (int i = 1; i < ATOMICS; ++i) {
            shmem_long_atomic_inc(&data->counter, TARGET);
        }

        shmem_fence();
        require(shmem_long_atomic_fetch_inc(&data->counter, TARGET) ==
                        ((round + 1) * ATOMICS) - 1,
                "a fetch overtook an add");
    }
    shmem_barrier_all();
}

/* OpenSHMEM's own exit handler would wait for the other PE. */
static void leave_on_failure(int status, void *arg)
{
    (void)arg;
    if (status != EXIT_SUCCESS) {
        _exit(status);
    }
}

int main(int argc, char **argv)
{
    static symmetric_t in_data;
    symmetric_t *on_heap;
    uint64_t loopback;

    shmem_init();
    on_exit(leave_on_failure, NULL);
    me = shmem_my_pe();
    require((shmem_n_pes() == 2) && (argc == 3), "needs two PEs and places");

    on_heap = shmem_calloc(1, sizeof(*on_heap));
    require(on_heap != NULL, "no room on the symmetric heap");
    data = (strcmp(argv[1], "heap") == 0) ? on_heap : &in_data;
    flag = (strcmp(argv[2], "heap") == 0) ? &on_heap->flag : &in_data.flag;

    loopback = loopback_bytes();
    for (order_t order = 0; order < BY_LAST; ++order) {
        check_puts(order);
        check_adds(order);
    }
    check_gets();
    check_fetches();
    shmem_free(on_heap);

    if (me == 0) {
        report_success(2, loopback);
    }

    shmem_finalize();
    return EXIT_SUCCESS;
}
