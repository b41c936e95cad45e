/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "exchange.h"

#include "target.h"

/* Less is not worth a shuttle. */
#define UCT_XNS_MIN_SHUTTLE_LOAD 2048

typedef struct {
    uct_xns_initiator_t *initiator;
    uct_xns_shuttle_t last;
} uct_xns_exchange_t;

static uct_xns_shuttle_t uct_xns_exchange_fill(uct_xns_initiator_t *initiator,
                                               const void *data, size_t length)
{
    uct_xns_shuttle_t shuttle;

    if ((length < UCT_XNS_MIN_SHUTTLE_LOAD) ||
        uct_xns_initiator_is_quiet(initiator) ||
        !uct_xns_initiator_is_getting(initiator)) {
        return UCT_XNS_SHUTTLE_NONE;
    }

    initiator->is_exchange = true;
    if (length > UCT_XNS_SHUTTLE_SIZE) {
        return UCT_XNS_SHUTTLE_NONE;
    }

    shuttle = uct_xns_initiator_refill(initiator, data, length);
    if (shuttle != UCT_XNS_SHUTTLE_NONE) {
        return shuttle;
    }

    shuttle = uct_xns_shuttle_claim(&initiator->shuttles);
    if ((shuttle != UCT_XNS_SHUTTLE_NONE) &&
        (shuttle != UCT_XNS_SHUTTLE_SOON)) {
        xns_copy_swap(NULL, 0,
                      uct_xns_shuttle_data(&initiator->shuttles, shuttle), data,
                      length);
    }

    return shuttle;
}

static uct_xns_shuttle_t uct_xns_exchange_load(void *arg, const void *data,
                                               size_t length)
{
    uct_xns_exchange_t *exchange = arg;

    exchange->last = uct_xns_exchange_fill(exchange->initiator, data, length);
    return exchange->last;
}

unsigned uct_xns_exchange_serve(uct_xns_initiator_t *initiator,
                                uct_xns_regions_t *regions,
                                uct_xns_slot_t *slot)
{
    uct_xns_exchange_t exchange   = {.initiator = initiator};
    const uct_xns_target_t target = {.regions      = regions,
                                     .load_shuttle = uct_xns_exchange_load,
                                     .arg          = &exchange};
    unsigned count                = uct_xns_target_serve(&target, slot);

    /* The next shuttle to come can take the next request's data back. */
    if (exchange.last != UCT_XNS_SHUTTLE_NONE) {
        initiator->is_paced = uct_xns_slot_has_request(slot);
    }

    return count;
}
