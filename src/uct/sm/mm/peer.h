/* SPDX-License-Identifier: BSD-3-Clause */

/* The interfaces that we send to. All endpoints to one share its link. */

#ifndef UCT_XNS_PEER_H_
#define UCT_XNS_PEER_H_

#include "rma/initiator.h"
#include "uct/sm/cma/cma.h"
#include "uct/sm/cma/tuner.h"

#include <pthread.h>

typedef struct uct_xns_peer {
    uct_xns_tx_link_t tx;
    uint64_t id;
    ucs_status_t status; /* Not UCS_OK once it is known to be lost */
    bool is_stranger;    /* Connected and no more, so any thread may free it */

    unsigned sent_at;        /* The count of progress calls at the last send */
    unsigned awaited_length; /* What the last send that failed wants room for */
    unsigned packed[2];      /* The last bcopies: a guess at the next */
    xns_store_tuner_t store_tuner; /* Of messages */
    bool unsettled;                /* Sent to without a fence */
    bool busy;                     /* Needs progress */
    bool ring_full; /* A send has failed, and there is no room yet */
    struct uct_xns_peer *next_unsettled;
    ucs_list_link_t busy_list;
    ucs_list_link_t list;

    ucs_list_link_t eps;     /* Under the lock of the peers */
    ucs_list_link_t waiting; /* Those with pending requests, in turn */
    const void *dispatching; /* The one whose request is running */

    uint64_t check_ns; /* When waiting for it gets too long; 0 if it moves */
    unsigned idle_polls;

    uct_cma_t cma;
    uct_cma_tuner_t cma_tuner;
    struct {
        uint64_t start_ns; /* 0 unless the pipeline is being timed */
        size_t length;
        size_t bytes;
    } burst;

    uct_xns_initiator_t initiator;
} uct_xns_peer_t;

typedef struct {
    ucs_list_link_t busy;
    uct_xns_peer_t *unsettled;
    bool has_sent; /* Since the worker last slept */
    uct_xns_segment_t *segment;

    /* UCP's asynchronous thread and ours may connect while progress runs. */
    pthread_mutex_t lock;
    ucs_list_link_t all;
    unsigned new_peers; /* Since the last look for dead ones */

    uct_xns_pool_t pool;
} uct_xns_peers_t;

void uct_xns_peers_init(uct_xns_peers_t *peers, uct_xns_segment_t *segment);

void uct_xns_peers_cleanup(uct_xns_peers_t *peers);

/**
 * Connect to the interface @a id, unless that is done. With @a ep_link, add an
 * endpoint to it, and set *peer_p. Returns 0, or as uct_xns_tx_link_open().
 */
int uct_xns_peers_connect(uct_xns_peers_t *peers, uint64_t id,
                          ucs_list_link_t *ep_link, uct_xns_peer_t **peer_p,
                          xns_error_t *error);

/** Connect back to @a id, from the responder thread. */
void uct_xns_peers_greet(uct_xns_peers_t *peers, uint64_t id);

/** Free the strangers that have died, from the responder thread. */
void uct_xns_peers_dismiss(uct_xns_peers_t *peers);

/** The peer stays connected for as long as it lives. */
void uct_xns_peers_remove_ep(uct_xns_peers_t *peers, ucs_list_link_t *ep_link);

/** Give up the peer @a id, if it is one. */
void uct_xns_peers_lose_id(uct_xns_peers_t *peers, uint64_t id,
                           ucs_status_t status);

/** Free peers that are unused and dead, until @a count others have been passed.
 * They must have been settled. */
void uct_xns_peers_reap(uct_xns_peers_t *peers, unsigned count);

/** Give up the peers that have died with messages unread. */
void uct_xns_peers_check_unread(uct_xns_peers_t *peers);

void uct_xns_peers_settle(uct_xns_peers_t *peers);

/** The pipeline to the peer @a id if it has gets under way, or else NULL. */
uct_xns_initiator_t *uct_xns_peers_inflow(uct_xns_peers_t *peers, uint64_t id);

/**
 * Move the pipeline, and keep watch while something waits for the peer. Returns
 * 0 if nothing moved.
 */
unsigned uct_xns_peer_progress(uct_xns_peer_t *peer);

/** Find out now whether the peer is lost, and set its status if so. */
void uct_xns_peer_check(uct_xns_peer_t *peer);

static inline void uct_xns_peer_set_busy(uct_xns_peers_t *peers,
                                         uct_xns_peer_t *peer)
{
    if (!peer->busy) {
        peer->busy     = true;
        peer->check_ns = 0;
        ucs_list_add_tail(&peers->busy, &peer->busy_list);
    }
}

/** Tell the peer of a record that has just been published. */
static inline void uct_xns_peer_notify(uct_xns_peers_t *peers,
                                       uct_xns_peer_t *peer)
{
    if (xns_unlikely(!uct_xns_tx_link_is_polled(&peer->tx))) {
        peers->has_sent = true;
        uct_xns_tx_link_alert(&peer->tx);
    } else if (xns_unlikely(!peer->unsettled)) {
        peers->has_sent      = true;
        peer->unsettled      = true;
        peer->next_unsettled = peers->unsettled;
        peers->unsettled     = peer;
    }
}

#endif
