/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Whether cross-memory attach is the faster way to a peer. That depends on the
 * size, on where the two run, and on whether the peer has time to help, so both
 * ways are timed on the job's own transfers, and the loser is tried again now
 * and then.
 */

#ifndef UCT_CMA_TUNER_H_
#define UCT_CMA_TUNER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Below this size the system calls alone take longer than a copy. */
#define UCT_CMA_MIN_LENGTH (16 * 1024)

/* Each class of sizes is four times the one before. */
#define UCT_CMA_CLASSES 6

typedef struct {
    float ns_per_byte[2]; /* Without and with cross-memory attach */
    int64_t retry_in_ns;  /* Of time spent the faster way */
    unsigned tries;       /* So far, in a trial of one way */
    bool trying;
} uct_cma_score_t;

/** All zeroes to start with. */
typedef struct {
    uct_cma_score_t classes[UCT_CMA_CLASSES];
} uct_cma_tuner_t;

bool uct_cma_tuner_choose(uct_cma_tuner_t *tuner, size_t length);

/** Transfers of about @a length, @a bytes in all, have taken @a ns. */
void uct_cma_tuner_record(uct_cma_tuner_t *tuner, size_t length, bool by_cma,
                          size_t bytes, uint64_t ns);

#endif
