/* SPDX-License-Identifier: BSD-3-Clause */

/* All peers of one interface. */

#ifndef UCT_XNS_PEERS_H_
#define UCT_XNS_PEERS_H_

#include "peer.h"

#include <pthread.h>

typedef struct {
    /* The worker's */
    ucs_list_link_t busy;
    uct_xns_peer_t *unsettled;
    bool has_sent; /* Since the worker last slept */

    /* Constant */
    uct_xns_slots_t *slots;

    /* UCP's asynchronous thread and ours may connect while progress runs. */
    pthread_mutex_t lock;
    ucs_list_link_t all;
    unsigned new_peers; /* Atomic. Since the last look for dead ones */

    /* The worker's */
    uct_xns_pool_t pool;
} uct_xns_peers_t;

void uct_xns_peers_init(uct_xns_peers_t *peers, uct_xns_slots_t *slots);

void uct_xns_peers_cleanup(uct_xns_peers_t *peers);

/**
 * Connect to the interface @a id, unless that is done. With @a ep_link, add an
 * endpoint to it, and set *peer_p. Returns 0, or as uct_xns_tx_link_open().
 */
int uct_xns_peers_connect(uct_xns_peers_t *peers, uint64_t id,
                          ucs_list_link_t *ep_link, uct_xns_peer_t **peer_p,
                          xns_error_t *error);

/** Connect back to @a id, from the responder thread. */
void uct_xns_peers_connect_back(uct_xns_peers_t *peers, uint64_t id);

/** Free the dead that the worker never used, from the responder thread. */
void uct_xns_peers_reap_unadopted(uct_xns_peers_t *peers);

/** The peer stays connected for as long as it lives. */
void uct_xns_peers_remove_ep(uct_xns_peers_t *peers, ucs_list_link_t *ep_link);

/** Give up the peer @a id, if it is one. */
void uct_xns_peers_lose_id(uct_xns_peers_t *peers, uint64_t id,
                           ucs_status_t status);

/**
 * Free peers that are unused and dead, until @a count others have been passed.
 * They must have been settled.
 */
void uct_xns_peers_reap(uct_xns_peers_t *peers, unsigned count);

/** Give up the peers that have died with messages unread. */
void uct_xns_peers_check_unread(uct_xns_peers_t *peers);

/** Whether some peer has another network namespace. Any thread may call. */
bool uct_xns_peers_span_networks(uct_xns_peers_t *peers);

void uct_xns_peers_settle(uct_xns_peers_t *peers);

/** The peer @a id if it needs progress, or else NULL. */
uct_xns_peer_t *uct_xns_peers_find_busy(uct_xns_peers_t *peers, uint64_t id);

static inline void uct_xns_peer_set_busy(uct_xns_peers_t *peers,
                                         uct_xns_peer_t *peer)
{
    if (!peer->busy) {
        peer->busy     = true;
        peer->check_ns = 0;
        ucs_list_add_tail(&peers->busy, &peer->busy_list);
    }
}

void uct_xns_peer_notify_slow(uct_xns_peers_t *peers, uct_xns_peer_t *peer);

/** Tell the peer of a record that has just been published. */
static inline void uct_xns_peer_notify(uct_xns_peers_t *peers,
                                       uct_xns_peer_t *peer)
{
    if (xns_unlikely(!uct_xns_tx_link_is_polled(&peer->tx) ||
                     !peer->am.unsettled)) {
        uct_xns_peer_notify_slow(peers, peer);
    }
}

#endif
