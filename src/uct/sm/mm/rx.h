/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The receiver's ends of all links.
 *
 * A link starts cold: its sender rings the doorbell for each message. One that
 * rings often becomes hot: it is polled directly, and its sender saves the
 * doorbell and a fence. It cools when it falls idle or the worker sleeps. So
 * progress costs the same whatever the number of idle peers.
 */

#ifndef UCT_XNS_RX_H_
#define UCT_XNS_RX_H_

#include "link/rx_link.h"
#include "responder.h"

#define UCT_XNS_MAX_HOT 16

typedef struct {
    uct_xns_inbox_t inbox;
    uint64_t backlog; /* Classes to visit though they have not rung */
    unsigned hot_count;
    uct_xns_rx_link_t *hot[UCT_XNS_MAX_HOT];
    uint64_t sleeps;
    unsigned slot_limit; /* Past the last slot ever used */
    unsigned reap_cursor;
    uct_xns_responder_t responder;
    uct_xns_rx_link_t rx_links[UCT_XNS_MAX_LINKS];
} uct_xns_rx_t;

/** Set up what is all zeroes. Returns 0 or -errno. */
int uct_xns_rx_init(uct_xns_rx_t *rx, const uct_host_am_handler_t *handlers,
                    uct_xns_md_t *md, uct_xns_peers_t *peers,
                    xns_error_t *error);

void uct_xns_rx_cleanup(uct_xns_rx_t *rx);

/** Deliver messages and serve requests. Returns how many. */
unsigned uct_xns_rx_progress(uct_xns_rx_t *rx);

/** Deliver what the interface @a id has sent, up to a ringful. */
unsigned uct_xns_rx_drain(uct_xns_rx_t *rx, uint64_t id);

/** Cool the links that have been idle for many of these calls, and forget all
 * replies, so that their peers may be freed. */
void uct_xns_rx_tick(uct_xns_rx_t *rx);

/** Free links whose sender has gone, until @a count others have been passed. */
void uct_xns_rx_reap(uct_xns_rx_t *rx, unsigned count);

/** Name the sender of each link that is new or has newly broken. */
void uct_xns_rx_tell_news(uct_xns_rx_t *rx,
                          void (*tell)(void *arg, uint64_t id, bool broken),
                          void *arg);

/** Whether progress would deliver or serve anything now. */
bool uct_xns_rx_has_work(uct_xns_rx_t *rx);

/** Have the next message make the FIFO readable. False if work is waiting. */
bool uct_xns_rx_arm(uct_xns_rx_t *rx);

#endif
