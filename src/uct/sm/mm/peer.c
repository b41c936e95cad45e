/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "mem/lock.h"
#include "peer.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

/*
 * A target that polls answers long before we have polled this often. We then
 * kick its thread and see whether it lives; and again at each interval. Time
 * alone is no sign: with more ranks than cores, the target is about to run.
 */
#define UCT_XNS_CHECK_POLLS 1024
#define UCT_XNS_CHECK_NS    3000000

void uct_xns_peers_init(uct_xns_peers_t *peers, uct_xns_segment_t *segment)
{
    *peers = (uct_xns_peers_t){.segment   = segment,
                               .lock      = PTHREAD_MUTEX_INITIALIZER,
                               .pool.base = segment->shm->pool};
    ucs_list_head_init(&peers->busy);
    ucs_list_head_init(&peers->all);
}

static void uct_xns_peer_free(uct_xns_peer_t *peer)
{
    ucs_list_del(&peer->list);
    if (!peer->is_stranger) {
        uct_xns_initiator_abandon(&peer->initiator);
        uct_xns_pool_recall(peer->initiator.pool, &peer->tx.ring);
    }

    uct_xns_tx_link_close(&peer->tx);
    free(peer);
}

void uct_xns_peers_cleanup(uct_xns_peers_t *peers)
{
    uct_xns_peer_t *peer, *next;

    uct_xns_peers_settle(peers);
    ucs_list_for_each_safe (peer, next, &peers->all, list) {
        uct_xns_peer_free(peer);
    }
}

static bool uct_xns_may_use_cma(const uct_xns_owner_t *own,
                                const uct_xns_owner_t *other)
{
    return (own->methods & other->methods & UCS_BIT(UCT_XNS_METHOD_CMA)) &&
           (own->ns[XNS_NS_USER] == other->ns[XNS_NS_USER]) &&
           (own->ns[XNS_NS_PID] == other->ns[XNS_NS_PID]);
}

static int uct_xns_peer_new(uct_xns_peers_t *peers, uint64_t id,
                            uct_xns_peer_t **peer_p, xns_error_t *error)
{
    uct_xns_peer_t *peer = malloc(sizeof(*peer));
    const uct_xns_owner_t *owner;
    int ret;

    if (peer == NULL) {
        xns_error_set(error, ENOMEM, "out of memory");
        return -ENOMEM;
    }

    memset(peer, 0, offsetof(uct_xns_peer_t, initiator));
    ret = uct_xns_tx_link_open(&peer->tx, peers->segment, id, error);
    if (ret < 0) {
        free(peer);
        return ret;
    }

    owner = &peer->tx.owner;
    if (uct_xns_may_use_cma(&peers->segment->owner, owner)) {
        uct_cma_connect(&peer->cma, owner->pid, owner->probe_address, id);
    }

    peer->id          = id;
    peer->is_stranger = true;
    uct_xns_initiator_init(&peer->initiator, &peer->tx, &peers->pool);
    ucs_list_head_init(&peer->eps);
    ucs_list_head_init(&peer->waiting);
    ucs_list_add_tail(&peers->all, &peer->list);
    __atomic_fetch_add(&peers->new_peers, 1, __ATOMIC_RELAXED);
    *peer_p = peer;
    return 0;
}

static uct_xns_peer_t *uct_xns_peers_find(uct_xns_peers_t *peers, uint64_t id)
{
    uct_xns_peer_t *peer;

    ucs_list_for_each (peer, &peers->all, list) {
        if (peer->id == id) {
            return peer;
        }
    }

    return NULL;
}

int uct_xns_peers_connect(uct_xns_peers_t *peers, uint64_t id,
                          ucs_list_link_t *ep_link, uct_xns_peer_t **peer_p,
                          xns_error_t *error)
{
    uct_xns_peer_t *peer;
    int ret = 0;

    pthread_mutex_lock(&peers->lock);
    peer = uct_xns_peers_find(peers, id);
    if (peer == NULL) {
        ret = uct_xns_peer_new(peers, id, &peer, error);
    } else if ((xns_load(&peer->status) != UCS_OK) ||
               !uct_xns_tx_link_is_alive(&peer->tx)) {
        ret = xns_error_set(error, ESRCH, "it has exited or failed");
    }

    if ((ret == 0) && (ep_link != NULL)) {
        peer->is_stranger = false;
        ucs_list_add_tail(&peer->eps, ep_link);
        *peer_p = peer;
    }
    pthread_mutex_unlock(&peers->lock);
    return ret;
}

void uct_xns_peers_remove_ep(uct_xns_peers_t *peers, ucs_list_link_t *ep_link)
{
    pthread_mutex_lock(&peers->lock);
    ucs_list_del(ep_link);
    pthread_mutex_unlock(&peers->lock);
}

void uct_xns_peers_lose_id(uct_xns_peers_t *peers, uint64_t id,
                           ucs_status_t status)
{
    uct_xns_peer_t *peer;

    pthread_mutex_lock(&peers->lock);
    peer = uct_xns_peers_find(peers, id);
    if (peer != NULL) {
        peer->is_stranger = false;
        xns_store(&peer->status, status);
        uct_xns_peer_set_busy(peers, peer);
    }
    pthread_mutex_unlock(&peers->lock);
}

static void uct_xns_peers_free_dead(uct_xns_peers_t *peers, unsigned count,
                                    bool strangers_only)
{
    uct_xns_peer_t *peer, *next;
    UCS_LIST_HEAD(kept);

    pthread_mutex_lock(&peers->lock);
    ucs_list_for_each_safe (peer, next, &peers->all, list) {
        if (count == 0) {
            break;
        } else if (strangers_only && !peer->is_stranger) {
            continue;
        }

        if (ucs_list_is_empty(&peer->eps) && !peer->busy &&
            !uct_xns_tx_link_is_alive(&peer->tx)) {
            uct_xns_peer_free(peer);
        } else {
            if (!peer->is_stranger &&
                uct_xns_initiator_is_idle(&peer->initiator)) {
                uct_xns_shuttles_recall(&peer->initiator.shuttles);
            }
            ucs_list_del(&peer->list);
            ucs_list_add_tail(&kept, &peer->list);
            --count;
        }
    }

    ucs_list_splice_tail(&peers->all, &kept);
    pthread_mutex_unlock(&peers->lock);
}

void uct_xns_peers_reap(uct_xns_peers_t *peers, unsigned count)
{
    xns_store(&peers->new_peers, 0);
    uct_xns_peers_free_dead(peers, count, false);
}

/* The process's lock keeps a fork() from leaving its child the peers' held. */
void uct_xns_peers_greet(uct_xns_peers_t *peers, uint64_t id)
{
    uct_xns_lock();
    uct_xns_peers_connect(peers, id, NULL, NULL, NULL);
    uct_xns_unlock();
}

void uct_xns_peers_dismiss(uct_xns_peers_t *peers)
{
    uct_xns_lock();
    uct_xns_peers_free_dead(peers, UINT_MAX, true);
    uct_xns_unlock();
}

void uct_xns_peers_settle(uct_xns_peers_t *peers)
{
    uct_xns_peer_t *peer;

    while ((peer = peers->unsettled) != NULL) {
        peers->unsettled = peer->next_unsettled;
        peer->unsettled  = false;
        uct_xns_tx_link_settle(&peer->tx);
    }
}

uct_xns_initiator_t *uct_xns_peers_inflow(uct_xns_peers_t *peers, uint64_t id)
{
    uct_xns_peer_t *peer;

    ucs_list_for_each (peer, &peers->busy, busy_list) {
        if (peer->id == id) {
            return (!uct_xns_initiator_is_quiet(&peer->initiator) &&
                    uct_xns_initiator_is_getting(&peer->initiator))
                           ? &peer->initiator
                           : NULL;
        }
    }

    return NULL;
}

static ucs_status_t uct_xns_peer_health(uct_xns_peer_t *peer)
{
    if (uct_xns_ring_is_broken(&peer->tx.ring) ||
        uct_xns_initiator_is_broken(&peer->initiator)) {
        return UCS_ERR_CONNECTION_RESET;
    }

    return uct_xns_tx_link_is_alive(&peer->tx) ? UCS_OK
                                               : UCS_ERR_ENDPOINT_TIMEOUT;
}

void uct_xns_peer_check(uct_xns_peer_t *peer)
{
    if (peer->status == UCS_OK) {
        xns_store(&peer->status, uct_xns_peer_health(peer));
    }
}

static bool uct_xns_peer_has_unread(uct_xns_peer_t *peer)
{
    return !uct_xns_ring_was_read(&peer->tx.ring, peer->tx.ring.head - 1);
}

/* UCP's keepalive is a message, which it expects to fail. A peer that has read
 * everything and then left is no failure. */
void uct_xns_peers_check_unread(uct_xns_peers_t *peers)
{
    uct_xns_peer_t *peer;
    ucs_status_t status;

    pthread_mutex_lock(&peers->lock);
    ucs_list_for_each (peer, &peers->all, list) {
        if ((peer->status == UCS_OK) && !ucs_list_is_empty(&peer->eps) &&
            uct_xns_peer_has_unread(peer) &&
            ((status = uct_xns_peer_health(peer)) != UCS_OK) &&
            uct_xns_peer_has_unread(peer)) {
            xns_store(&peer->status, status);
            uct_xns_peer_set_busy(peers, peer);
        }
    }
    pthread_mutex_unlock(&peers->lock);
}

static unsigned uct_xns_peer_move(uct_xns_peer_t *peer)
{
    unsigned count = 0;

    if (!uct_xns_initiator_is_idle(&peer->initiator)) {
        count = uct_xns_initiator_progress(&peer->initiator);
    }

    if (peer->ring_full &&
        uct_xns_ring_has_room(&peer->tx.ring, peer->awaited_length)) {
        peer->ring_full = false;
        ++count;
    }

    return count;
}

static bool uct_xns_peer_is_awaited(const uct_xns_peer_t *peer)
{
    return peer->ring_full || !uct_xns_initiator_is_quiet(&peer->initiator) ||
           !uct_xns_initiator_has_room(&peer->initiator);
}

static unsigned uct_xns_peer_watch(uct_xns_peer_t *peer)
{
    uint64_t now = xns_time_ns();
    ucs_status_t status;
    unsigned count;

    if (peer->check_ns == 0) {
        peer->check_ns   = now + UCT_XNS_CHECK_NS;
        peer->idle_polls = 0;
    }

    if ((++peer->idle_polls != UCT_XNS_CHECK_POLLS) && (now < peer->check_ns)) {
        return 0;
    }

    peer->check_ns = now + UCT_XNS_CHECK_NS;
    if (!uct_xns_initiator_is_idle(&peer->initiator)) {
        uct_xns_tx_link_kick(&peer->tx);
    }

    /* A peer may answer and then exit, which is no failure. */
    status = uct_xns_peer_health(peer);
    count  = uct_xns_peer_move(peer);
    if ((status == UCS_OK) || (count > 0)) {
        return count;
    }

    if (uct_xns_peer_is_awaited(peer)) {
        xns_store(&peer->status, status);
    } else {
        uct_xns_initiator_abandon(&peer->initiator);
    }

    return 0;
}

unsigned uct_xns_peer_progress(uct_xns_peer_t *peer)
{
    unsigned count = uct_xns_peer_move(peer);

    if ((peer->burst.start_ns != 0) && (peer->initiator.outstanding == 0)) {
        uct_cma_tuner_record(&peer->cma_tuner, peer->burst.length, false,
                             peer->burst.bytes,
                             xns_time_ns() - peer->burst.start_ns);
        peer->burst.start_ns = 0;
    }

    if (count > 0) {
        peer->check_ns = 0;
        return count;
    }

    return (peer->ring_full || !uct_xns_initiator_is_idle(&peer->initiator))
                   ? uct_xns_peer_watch(peer)
                   : 0;
}
