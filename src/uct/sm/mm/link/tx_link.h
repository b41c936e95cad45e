/* SPDX-License-Identifier: BSD-3-Clause */

/* The sender's end of a link: its claim on a slot of a peer's segment. */

#ifndef UCT_XNS_TX_LINK_H_
#define UCT_XNS_TX_LINK_H_

#include "slot.h"
#include "uct/sm/mm/wire/bell.h"
#include "uct/sm/mm/wire/ring.h"

typedef struct {
    uct_xns_ring_writer_t ring;
    uct_xns_header_t *header; /* With the shuttles behind it */
    unsigned slot;
    unsigned methods_used;
    uct_xns_segment_t *segment;
    uct_xns_slot_t *promised_slot; /* Of ours, for the way back */
    xns_file_t fifo;       /* Wakes the peer, and holds our lock on the slot */
    uct_xns_owner_t owner; /* As it was at connect */
} uct_xns_tx_link_t;

/**
 * Prove that the interface @a id is reachable, by taking all that sending both
 * ways needs. Returns 0 or -errno: -ENOENT if it has no file, -ESRCH if it is
 * dead.
 */
int uct_xns_tx_link_open(uct_xns_tx_link_t *tx, uct_xns_slots_t *slots,
                         uint64_t id, xns_error_t *error);

/** The peer still delivers what has been sent. */
void uct_xns_tx_link_close(uct_xns_tx_link_t *tx);

/** Have the peer's responder thread look at our requests. */
void uct_xns_tx_link_kick(uct_xns_tx_link_t *tx);

static inline bool uct_xns_tx_link_is_alive(const uct_xns_tx_link_t *tx)
{
    return xns_file_is_locked(&tx->fifo, XNS_LOCK_OWNER);
}

/**
 * Whether the peer polls this link. With no fence before it, the answer may
 * predate what was just published: see uct_xns_tx_link_unsettle().
 */
static inline bool uct_xns_tx_link_is_polled(const uct_xns_tx_link_t *tx)
{
    xns_compiler_fence();
    return xns_load(&tx->ring.link->ring_ctl.polled);
}

static inline bool uct_xns_tx_link_may_use_pool(const uct_xns_tx_link_t *tx)
{
    return xns_load(&tx->ring.link->ring_ctl.has_pool);
}

/** Ring the doorbell, and wake the peer if it sleeps. */
void uct_xns_tx_link_alert(uct_xns_tx_link_t *tx);

/**
 * After a record to a polled link, tell the peer that the next ones come with
 * no fence, until uct_xns_tx_link_settle(). It keeps looking for so long.
 */
void uct_xns_tx_link_unsettle(uct_xns_tx_link_t *tx);

/** Make up for the fence that sends to a polled link have left out. */
void uct_xns_tx_link_settle(uct_xns_tx_link_t *tx);

static inline void uct_xns_tx_link_note_method(uct_xns_tx_link_t *tx,
                                               uct_xns_method_t method)
{
    if (xns_unlikely(!(tx->methods_used & UCS_BIT(method)))) {
        tx->methods_used |= UCS_BIT(method);
        xns_store(&tx->ring.link->methods, tx->methods_used);
    }
}

#endif
