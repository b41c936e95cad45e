/* SPDX-License-Identifier: BSD-3-Clause */

/* Completions that wait only for the next progress, and not for the target. */

#ifndef UCT_XNS_CQ_H_
#define UCT_XNS_CQ_H_

#include "uct/host/transport.h"

#define UCT_XNS_CQ_LEN 128

/** Whose operations these are: an endpoint. */
typedef struct {
    unsigned outstanding;
    ucs_status_t status; /* The first failure */
    bool was_refused;    /* An operation has failed by its response */
} uct_xns_issuer_t;

typedef struct {
    uct_xns_issuer_t *issuer; /* NULL once cancelled */
    uct_completion_t *comp;
} uct_xns_cqe_t;

/** It starts as zeros, up to the entries. */
typedef struct {
    uint32_t head, tail;
    unsigned outstanding; /* Entries that have not been cancelled */
    uct_xns_cqe_t entries[UCT_XNS_CQ_LEN];
} uct_xns_cq_t;

/** The queue must have room. */
void uct_xns_cq_push(uct_xns_cq_t *cq, uct_xns_issuer_t *issuer,
                     uct_completion_t *comp);

/** Complete what is there now. Returns how many entries have left. */
unsigned uct_xns_cq_drain(uct_xns_cq_t *cq);

/** Complete an issuer's entries now, with @a status. */
void uct_xns_cq_cancel(uct_xns_cq_t *cq, const uct_xns_issuer_t *issuer,
                       ucs_status_t status);

static inline bool uct_xns_cq_is_empty(const uct_xns_cq_t *cq)
{
    return cq->head == cq->tail;
}

static inline bool uct_xns_cq_has_room(const uct_xns_cq_t *cq)
{
    return cq->tail - cq->head < UCT_XNS_CQ_LEN;
}

#endif
