/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Who serves requests: the worker's progress when it polls, and otherwise a
 * thread. That sleeps on a futex in the segment until an initiator has waited
 * too long, so traffic does not wake it while the worker keeps up.
 *
 * The thread also connects back to each new sender, while that can be done: by
 * the time that UCP asks, the files may have been wiped, and it aborts on a
 * peer that is reached one way.
 */

#ifndef UCT_XNS_RESPONDER_H_
#define UCT_XNS_RESPONDER_H_

#include "peer.h"
#include "rma/target.h"

#include <pthread.h>

typedef struct {
    uct_xns_md_t *md;
    uct_xns_segment_t *segment;
    uct_xns_peers_t *peers;
    bool locked;
    bool running;
    bool stopping;
    pthread_t thread;
    unsigned strays; /* Links not adopted, that the last sweep left */
    bool adopted[UCT_XNS_MAX_LINKS];
    bool greeted[UCT_XNS_MAX_LINKS];
    uct_xns_client_t clients[UCT_XNS_MAX_LINKS];
} uct_xns_responder_t;

/** Start a responder that is all zeroes. Returns 0 or -errno. */
int uct_xns_responder_start(uct_xns_responder_t *responder, uct_xns_md_t *md,
                            uct_xns_peers_t *peers, xns_error_t *error);

void uct_xns_responder_stop(uct_xns_responder_t *responder);

/** Serve a slot from progress. Returns how many requests were answered. */
unsigned uct_xns_responder_serve(uct_xns_responder_t *responder, unsigned slot);

/**
 * The link in a slot, or NULL. From now on only progress frees it; links that
 * it has not come to see, the thread may.
 */
uct_xns_link_t *uct_xns_responder_adopt(uct_xns_responder_t *responder,
                                        unsigned slot);

/** Free the slot of a sender that has gone. Fails while the thread is busy. */
bool uct_xns_responder_free_link(uct_xns_responder_t *responder, unsigned slot);

#endif
