/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "tuner.h"

#include "ucs/arch/cpu.h"

/* Retries cost at most one part in so many of the time. */
#define UCT_CMA_RETRY_RATIO 32

/* An idle way starts with cold caches, so the best of so many tries counts. */
#define UCT_CMA_TRIES 4

/* The owner's next write must take each line back from the reader, which our
 * timing does not see. The pipeline leaves the owner its lines. */
#define UCT_CMA_HANDICAP 2.0f

static uct_cma_score_t *uct_cma_score(uct_cma_tuner_t *tuner, size_t length)
{
    unsigned log2 = 63 - __builtin_clzl((length / UCT_CMA_MIN_LENGTH) | 1);

    return &tuner->classes[xns_min(log2 / 2, UCT_CMA_CLASSES - 1)];
}

static bool uct_cma_is_ahead(const uct_cma_score_t *score)
{
    return score->ns_per_byte[true] < score->ns_per_byte[false];
}

bool uct_cma_tuner_choose(uct_cma_tuner_t *tuner, size_t length)
{
    const uct_cma_score_t *score = uct_cma_score(tuner, length);

    if (score->tries > 0) {
        return score->trying;
    }

    return uct_cma_is_ahead(score) != (score->retry_in_ns < 0);
}

void uct_cma_tuner_record(uct_cma_tuner_t *tuner, size_t length, bool by_cma,
                          size_t bytes, uint64_t ns)
{
    uct_cma_score_t *score = uct_cma_score(tuner, length);
    float *cost            = &score->ns_per_byte[by_cma];
    float sample = (by_cma ? UCT_CMA_HANDICAP : 1) * (float)ns / (float)bytes;
    float other  = score->ns_per_byte[!by_cma];

    if ((score->tries > 0) && (by_cma != score->trying)) {
        return;
    }

    if ((*cost != 0) && (score->tries == 0) &&
        (by_cma == uct_cma_is_ahead(score))) {
        /* One interrupt should not unseat the winner. */
        *cost += (xns_min(sample, 2 * *cost) - *cost) / 4;
        score->retry_in_ns -= ns;
        return;
    }

    *cost         = (score->tries == 0) ? sample : xns_min(sample, *cost);
    score->trying = by_cma;
    score->tries  = (score->tries + 1) % UCT_CMA_TRIES;
    score->retry_in_ns =
            (other == 0) ? 0
                         : (int64_t)(UCT_CMA_RETRY_RATIO * UCT_CMA_TRIES *
                                     xns_max(*cost - other, other / 8) *
                                     (float)bytes);
}
