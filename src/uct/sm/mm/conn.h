/* SPDX-License-Identifier: BSD-3-Clause */

/* The sender's end of a link: its claim on a slot of a peer's segment. */

#ifndef UCT_XNS_CONN_H_
#define UCT_XNS_CONN_H_

#include "bell.h"
#include "home.h"
#include "ring.h"

typedef struct {
    uct_xns_ring_writer_t ring;
    uct_xns_header_t *header; /* With the shuttles behind it */
    unsigned slot;
    unsigned methods_used;
    uct_xns_home_t *home;
    int promised_slot;     /* Of ours, for the way back */
    xns_file_t fifo;       /* Wakes the peer, and holds our lock on the slot */
    uct_xns_owner_t owner; /* As it was at connect */
} uct_xns_conn_t;

/**
 * Prove that the interface @a id is reachable, by taking all that sending both
 * ways needs. Returns 0 or -errno: -ENOENT if it has no file, -ESRCH if it is
 * dead.
 */
int uct_xns_conn_open(uct_xns_conn_t *conn, uct_xns_home_t *home, uint64_t id,
                      xns_error_t *error);

/** The peer still delivers what has been sent. */
void uct_xns_conn_close(uct_xns_conn_t *conn);

/** Have the peer's responder thread look at our requests. */
void uct_xns_conn_kick(uct_xns_conn_t *conn);

static inline bool uct_xns_conn_is_alive(const uct_xns_conn_t *conn)
{
    return xns_file_is_locked(&conn->fifo, XNS_LOCK_OWNER);
}

/**
 * Whether the peer polls this link. With no fence before it, the answer may
 * predate what was just published: see uct_xns_conn_settle().
 */
static inline bool uct_xns_conn_is_polled(const uct_xns_conn_t *conn)
{
    xns_compiler_fence();
    return xns_load(&conn->ring.link->ring_ctl.polled);
}

static inline bool uct_xns_conn_may_use_pool(const uct_xns_conn_t *conn)
{
    return xns_load(&conn->ring.link->ring_ctl.has_pool);
}

/** Ring the doorbell, and wake the peer if it sleeps. */
void uct_xns_conn_alert(uct_xns_conn_t *conn);

/** Make up for the fence that sends to a polled link have left out. */
void uct_xns_conn_settle(uct_xns_conn_t *conn);

static inline void uct_xns_conn_note_method(uct_xns_conn_t *conn,
                                            uct_xns_method_t method)
{
    if (xns_unlikely(!(conn->methods_used & UCS_BIT(method)))) {
        conn->methods_used |= UCS_BIT(method);
        xns_store(&conn->ring.link->methods, conn->methods_used);
    }
}

#endif
