/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "cq.h"

#include "ucs/sys/invariant.h"

static uct_xns_cqe_t *uct_xns_cq_entry(uct_xns_cq_t *cq, uint32_t index)
{
    return &cq->entries[index % UCT_XNS_CQ_LEN];
}

void uct_xns_cq_push(uct_xns_cq_t *cq, uct_xns_issuer_t *issuer,
                     uct_completion_t *comp)
{
    xns_assert(uct_xns_cq_has_room(cq));
    *uct_xns_cq_entry(cq, cq->tail++) = (uct_xns_cqe_t){issuer, comp};
    ++issuer->outstanding;
    ++cq->outstanding;
}

static void uct_xns_cq_complete(uct_xns_cq_t *cq, uct_xns_cqe_t *entry,
                                ucs_status_t status)
{
    --entry->issuer->outstanding;
    --cq->outstanding;
    entry->issuer = NULL;
    uct_host_complete(entry->comp, status);
}

unsigned uct_xns_cq_drain(uct_xns_cq_t *cq)
{
    unsigned count = cq->tail - cq->head;

    for (unsigned i = 0; i < count; ++i) {
        uct_xns_cqe_t *entry = uct_xns_cq_entry(cq, cq->head++);

        if (entry->issuer != NULL) {
            uct_xns_cq_complete(cq, entry, entry->issuer->status);
        }
    }

    return count;
}

void uct_xns_cq_cancel(uct_xns_cq_t *cq, const uct_xns_issuer_t *issuer,
                       ucs_status_t status)
{
    uint32_t tail = cq->tail;

    for (uint32_t index = cq->head; index != tail; ++index) {
        uct_xns_cqe_t *entry = uct_xns_cq_entry(cq, index);

        if (entry->issuer == issuer) {
            uct_xns_cq_complete(cq, entry, status);
        }
    }
}
