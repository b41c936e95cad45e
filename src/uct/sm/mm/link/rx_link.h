/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The receiver's end of one link, and the delivery of its messages.
 *
 * Programs repeat themselves, so a hot link remembers its reply: what we sent
 * after its last message. The next one starts taking those lines back from
 * their reader, and that miss passes while the program is still on its way.
 */

#ifndef UCT_XNS_RX_LINK_H_
#define UCT_XNS_RX_LINK_H_

#include "uct/host/transport.h"
#include "uct/sm/mm/wire/ring.h"

typedef struct {
    uct_xns_ring_reader_t ring;
    uint8_t *pool;     /* The sender's, or NULL if it could not be mapped */
    bool broken;       /* A record was damaged, and nothing more is delivered */
    uint8_t populated; /* A bit for each part of the pool whose pages are mapped
                        */
    bool streak;       /* The last look found a record */
    uint32_t reply_length;
    uct_xns_ring_writer_t *reply;
} uct_xns_rx_link_t;

/** What the rx links of one interface have in common. */
typedef struct {
    const uct_host_am_handler_t *handlers;
    uct_xns_rx_link_t *heard; /* Has had a message and no reply yet */
    unsigned changes;         /* Links that are new or newly broken */
} uct_xns_inbox_t;

/** A range of the sender's pool, or NULL if it is unmapped or out of bounds. */
static inline void *uct_xns_rx_link_in_pool(const uct_xns_rx_link_t *rx_link,
                                            uint32_t offset, uint32_t length)
{
    return ((rx_link->pool != NULL) &&
            ((uint64_t)offset + length <= UCT_XNS_POOL_SIZE))
                   ? &rx_link->pool[offset]
                   : NULL;
}

static inline bool uct_xns_rx_link_has_record(uct_xns_rx_link_t *rx_link)
{
    uct_xns_record_t record;

    return (uct_xns_ring_peek(&rx_link->ring, &record) != NULL) &&
           !rx_link->broken;
}

/**
 * Deliver the next message, or a batch of a stream. Returns how many records.
 * The reply is remembered only if the link @a is_hot.
 */
unsigned uct_xns_rx_link_deliver(uct_xns_inbox_t *inbox,
                                 uct_xns_rx_link_t *rx_link, bool is_hot);

static inline void uct_xns_inbox_note_send(uct_xns_inbox_t *inbox,
                                           uct_xns_ring_writer_t *ring,
                                           size_t length)
{
    if (inbox->heard != NULL) {
        inbox->heard->reply        = ring;
        inbox->heard->reply_length = length;
        inbox->heard               = NULL;
    }
}

#endif
