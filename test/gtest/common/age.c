/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "age.h"
#include "uct/sm/mm/ep.h"

void age_link(uct_ep_h ep, uct_iface_h target, uint32_t count)
{
    uct_xns_peer_t *peer           = ((uct_xns_ep_t *)ep)->peer;
    uct_xns_responder_t *responder = &((uct_xns_iface_t *)target)->rx.responder;
    uct_xns_bulk_t *bulk           = &peer->bulk;

    bulk->head = bulk->posting = bulk->tail = count;
    bulk->posted = bulk->answered              = count;
    responder->clients[peer->conn.slot].served = count;
}
