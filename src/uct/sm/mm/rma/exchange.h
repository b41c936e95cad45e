/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Serving a peer that we get from at the same time. This is the only place
 * where the target's half and the initiator's meet: a shuttle that has brought
 * us data takes the peer's back.
 */

#ifndef UCT_XNS_EXCHANGE_H_
#define UCT_XNS_EXCHANGE_H_

#include "initiator.h"
#include "uct/sm/mm/mem/region.h"

/**
 * As uct_xns_target_serve(), from progress. @a initiator sends to the sender of
 * @a slot.
 */
unsigned uct_xns_exchange_serve(uct_xns_initiator_t *initiator,
                                uct_xns_regions_t *regions,
                                uct_xns_slot_t *slot);

#endif
