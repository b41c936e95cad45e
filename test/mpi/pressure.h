/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A burst: pieces of mixed lengths, far more than a link's ring, the pool and
 * the queue of operations hold. They lie in one buffer, with guards between.
 */

#ifndef TEST_PRESSURE_H_
#define TEST_PRESSURE_H_

#include "pattern.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

/* Each set of pieces has one of each length, and fits in SET_SIZE. */
#define SETS       150
#define SET_SIZE   (128 * KB)
#define PIECES     (SETS * (int)COUNT_OF(piece_lengths))
#define BURST_SIZE ((SETS * SET_SIZE) + GUARD_SIZE)

/* Round the limits of a line, the ring and the pool */
static const int piece_lengths[] = {70001, 1,   8200, 40,  16200, 8,    900,
                                    17000, 200, 4099, 880, 57,    2000, 13};

static inline int piece_length(int piece)
{
    return piece_lengths[piece % COUNT_OF(piece_lengths)];
}

static inline size_t piece_offset(int piece)
{
    size_t offset = ((piece / COUNT_OF(piece_lengths)) * SET_SIZE) + GUARD_SIZE;

    for (size_t i = 0; i < piece % COUNT_OF(piece_lengths); ++i) {
        offset += piece_lengths[i] + GUARD_SIZE;
    }

    return offset;
}

static inline void burst_clear(uint8_t *burst)
{
    memset(burst, GUARD_BYTE, BURST_SIZE);
}

static inline void burst_fill(uint8_t *burst, int round)
{
    for (int i = 0; i < PIECES; ++i) {
        pattern_fill(burst + piece_offset(i), piece_length(i),
                     pattern_seed(0, round, i));
    }
}

/* From the end, since the last pieces are the likeliest to be late. */
static inline void burst_check(const char *what, const uint8_t *burst,
                               int round)
{
    for (int i = PIECES - 1; i >= 0; --i) {
        guard_check(what, burst + piece_offset(i), piece_length(i),
                    pattern_seed(0, round, i));
    }
}

#define STALL_US 20000

/*
 * Lets the peer's queues fill: first with the responder thread stopped too, and
 * then with that alone to serve. No check depends on how long it lasts.
 */
static inline void stall(void)
{
    /* It repeats, in case the first signal comes before the stop. */
    const struct itimerspec period = {{0, STALL_US * 1000},
                                      {0, STALL_US * 1000}};
    struct sigevent event          = {.sigev_notify = SIGEV_SIGNAL,
                                      .sigev_signo  = SIGCONT};
    timer_t timer;

    require(getpid() != 1, "the first process of a namespace cannot stop");
    require((timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) &&
                    (timer_settime(timer, 0, &period, NULL) == 0),
            "cannot set a timer");
    raise(SIGSTOP);
    timer_delete(timer);
    usleep(STALL_US / 2);
}

#endif
