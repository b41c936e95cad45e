/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Buffers that go to and fro between two interfaces that get from each other.
 *
 * Through the pool, every line moves between the cores twice for each use: to
 * its reader, and back to its writer. A shuttle is refilled by the side that
 * has just emptied it, so it carries data both ways.
 *
 * Each segment has a few, which either side of a pair may claim. One then
 * belongs to whoever a response last gave it to, and that side passes it on or
 * frees it. Nobody waits long for one: the request's own stage serves too.
 */

#ifndef UCT_XNS_SHUTTLE_H_
#define UCT_XNS_SHUTTLE_H_

#include "uct/sm/mm/link/tx_link.h"

/** A pair's shuttles count from 1: first ours, then the peer's. */
typedef enum {
    UCT_XNS_SHUTTLE_NONE,
    UCT_XNS_SHUTTLE_LAST = 2 * UCT_XNS_SHUTTLES,
    UCT_XNS_SHUTTLE_SOON /* None is free, but the pair has one under way */
} uct_xns_shuttle_t;

typedef struct {
    uct_xns_tx_link_t *tx;
    unsigned warm; /* Bits of those that we have freed: they are in our cache */
    unsigned waits; /* Claims put off since one last came */
} uct_xns_shuttles_t;

/**
 * Our number for the shuttle that the peer has sent as @a theirs, or
 * UCT_XNS_SHUTTLE_NONE if this pair uses no such one.
 */
uct_xns_shuttle_t uct_xns_shuttle_accept(uct_xns_shuttles_t *shuttles,
                                         unsigned theirs);

char *uct_xns_shuttle_data(const uct_xns_shuttles_t *shuttles,
                           uct_xns_shuttle_t shuttle);

/** A shuttle to fill, UCT_XNS_SHUTTLE_SOON or UCT_XNS_SHUTTLE_NONE. */
uct_xns_shuttle_t uct_xns_shuttle_claim(uct_xns_shuttles_t *shuttles);

void uct_xns_shuttle_free(uct_xns_shuttles_t *shuttles,
                          uct_xns_shuttle_t shuttle);

/**
 * If the peer has gone, free those of ours that the pair has left in use. No
 * response of its may be still to take.
 */
void uct_xns_shuttles_recall(uct_xns_shuttles_t *shuttles);

#endif
