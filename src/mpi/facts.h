/* SPDX-License-Identifier: BSD-3-Clause */

/* What a rank finds around it, and what its node's ranks find together. */

#ifndef XNS_FACTS_H_
#define XNS_FACTS_H_

#include "roster.h"
#include "ucs/sys/error.h"

/* Some rank of the node has no xns. */
#define XNS_FACTS_OF_ABSENCE (XNS_FACT_NO_XNS | XNS_FACT_NO_PLUGIN)

typedef struct {
    unsigned bits;       /* Of xns_fact_t */
    bool all_ranks;      /* They come from the roster, and are not ours alone */
    xns_error_t trouble; /* Why, with XNS_FACT_NO_XNS */
} xns_facts_t;

/** Waits for the other ranks of the node, if xns run has enrolled them. */
void xns_facts_gather(const xns_job_t *job, xns_facts_t *facts);

/** Whether this process is in another PID namespace than the host's. */
bool xns_has_own_pids(void);

#endif
