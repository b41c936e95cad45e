/* SPDX-License-Identifier: BSD-3-Clause */

/* The target's half of a put, get or atomic: one link's queue of requests. */

#ifndef UCT_XNS_TARGET_H_
#define UCT_XNS_TARGET_H_

#include "shuttle.h"
#include "uct/sm/mm/mem/region.h"

/** Who serves, and with what. */
typedef struct {
    uct_xns_regions_t *regions;
    bool is_thread;

    /* Unless NULL, it is offered each get's data, to put in a shuttle. It
     * returns as uct_xns_shuttle_claim(). */
    uct_xns_shuttle_t (*load_shuttle)(void *arg, const void *data,
                                      size_t length);
    void *arg;
} uct_xns_target_t;

/** Answer a batch of requests. Returns how many. Hold the lock of the slots. */
unsigned uct_xns_target_serve(const uct_xns_target_t *target,
                              uct_xns_slot_t *slot);

#endif
