/* SPDX-License-Identifier: BSD-3-Clause */

/* The target's half of a put, get or atomic: one link's queue of requests. */

#ifndef UCT_XNS_TARGET_H_
#define UCT_XNS_TARGET_H_

#include "uct/sm/mm/mem/md.h"
#include "uct/sm/mm/peer.h"
#include "ucs/arch/cpu.h"
#include "ucs/arch/store_tuner.h"

/** What we keep about the initiator of one link. All zeroes to start with. */
typedef struct {
    uint32_t served;
    xns_store_tuner_t store_tuner;
} uct_xns_client_t;

/** Whether a request waits. It needs no lock, and is only a hint without. */
static inline bool uct_xns_client_waits(const uct_xns_client_t *client,
                                        const uct_xns_link_t *link)
{
    uint32_t served = xns_load(&client->served);

    /* REQUEST */
    return xns_load_acquire(
                   &link->requests[served % UCT_XNS_QUEUE_LEN].stamp) ==
           served + 1;
}

/**
 * Answer a batch of the requests in a claimed slot. Returns how many. Unless
 * @a by_thread, our own gets from that peer may be moved along on the way.
 */
unsigned uct_xns_target_serve(uct_xns_client_t *client, uct_xns_md_t *md,
                              uct_xns_peers_t *peers, unsigned slot,
                              bool by_thread);

#endif
