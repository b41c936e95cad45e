/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "wire/bell.h"
#include "rx.h"

/* Rings without a sleep between that make a link hot; idle ticks that
 * cool it */
#define UCT_XNS_HEAT_RINGS 16
#define UCT_XNS_COOL_TICKS 64

/*
 * A sender that has just seen its link polled may still have the record in its
 * store buffer. It will make sure, in uct_xns_tx_link_settle(), if it goes on
 * to progress, flush or arm. For one that does not, we outwait the buffer.
 */
#define UCT_XNS_COOL_NS 3000

int uct_xns_rx_init(uct_xns_rx_t *rx, const uct_host_am_handler_t *handlers,
                    uct_xns_md_t *md, uct_xns_peers_t *peers,
                    xns_error_t *error)
{
    rx->inbox =
            (uct_xns_inbox_t){.handlers = handlers, .segment = peers->segment};
    return uct_xns_responder_start(&rx->responder, md, peers, error);
}

void uct_xns_rx_cleanup(uct_xns_rx_t *rx)
{
    uct_xns_responder_stop(&rx->responder);
}

static inline bool uct_xns_rx_link_has_request(uct_xns_rx_t *rx,
                                               const uct_xns_rx_link_t *rx_link)
{
    return uct_xns_client_waits(&rx->responder.clients[rx_link->slot],
                                rx_link->ring.link);
}

static inline bool uct_xns_rx_link_has_work(uct_xns_rx_t *rx,
                                            uct_xns_rx_link_t *rx_link)
{
    return uct_xns_rx_link_has_record(rx_link) ||
           uct_xns_rx_link_has_request(rx, rx_link);
}

static inline unsigned uct_xns_rx_link_progress(uct_xns_rx_t *rx,
                                                uct_xns_rx_link_t *rx_link)
{
    unsigned count = 0;

    if (uct_xns_rx_link_has_record(rx_link)) {
        count = uct_xns_rx_link_deliver(&rx->inbox, rx_link);
    } else {
        rx_link->streak = false;
    }

    if (uct_xns_rx_link_has_request(rx, rx_link)) {
        count += uct_xns_responder_serve(&rx->responder, rx_link->slot);
    }

    return count;
}

/* The link in a slot, which is taken into use if a sender has just
 * claimed it */
static uct_xns_rx_link_t *uct_xns_rx_rx_link(uct_xns_rx_t *rx, unsigned slot)
{
    uct_xns_rx_link_t *rx_link = &rx->rx_links[slot];
    uct_xns_link_t *link;

    if ((slot < rx->slot_limit) && (rx_link->ring.link != NULL)) {
        return rx_link;
    }

    if ((xns_load(&rx->inbox.segment->shm->header.senders[slot]) == 0) ||
        ((link = uct_xns_responder_adopt(&rx->responder, slot)) == NULL)) {
        return NULL;
    }

    *rx_link = (uct_xns_rx_link_t){
            .ring.link = link, .slot = slot, .is_news = true};
    rx->slot_limit = xns_max(rx->slot_limit, slot + 1);
    ++rx->inbox.news;
    uct_xns_segment_map_pool(rx->inbox.segment, slot);
    return rx_link;
}

static void uct_xns_rx_link_warm(uct_xns_rx_t *rx, uct_xns_rx_link_t *rx_link)
{
    uct_xns_header_t *header = &rx->inbox.segment->shm->header;

    if (rx_link->waking != (uint32_t)rx->sleeps) {
        rx_link->waking = rx->sleeps;
        rx_link->heat   = 0;
    }

    if ((++rx_link->heat < UCT_XNS_HEAT_RINGS) ||
        (rx->hot_count == UCT_XNS_MAX_HOT)) {
        return;
    }

    /* A hot link wakes nobody, so a thread that sleeps must arm again. */
    uct_xns_bell_wake(header, rx->inbox.segment->fifo.fd,
                      xns_load(&header->armed));

    rx_link->hot             = true;
    rx_link->heat            = UCT_XNS_COOL_TICKS;
    rx->hot[rx->hot_count++] = rx_link;
    xns_store(&rx_link->ring.link->ring_ctl.polled, 1);
}

/* Visit the cold links that may have rung; without @a deliver, only look. */
static unsigned __attribute__((noinline))
uct_xns_rx_answer_bell(uct_xns_rx_t *rx, bool deliver)
{
    uint64_t classes =
            rx->backlog | uct_xns_bell_take(&rx->inbox.segment->shm->header);
    unsigned count = 0;
    uct_xns_rx_link_t *rx_link;

    rx->backlog = 0;
    for (; classes != 0; classes &= classes - 1) {
        for (unsigned slot = __builtin_ctzll(classes); slot < UCT_XNS_MAX_LINKS;
             slot += UCT_XNS_BELL_CLASSES) {
            rx_link = uct_xns_rx_rx_link(rx, slot);
            if ((rx_link == NULL) || rx_link->hot ||
                !uct_xns_rx_link_has_work(rx, rx_link)) {
                continue;
            }

            if (deliver) {
                count += uct_xns_rx_link_progress(rx, rx_link);
                uct_xns_rx_link_warm(rx, rx_link);
            }

            if (uct_xns_rx_link_has_work(rx, rx_link)) {
                rx->backlog |= uct_xns_bell_bit(slot);
            }
        }
    }

    return count;
}

unsigned uct_xns_rx_progress(uct_xns_rx_t *rx)
{
    unsigned total = 0;
    unsigned count;

    for (unsigned i = 0; i < rx->hot_count; ++i) {
        count = uct_xns_rx_link_progress(rx, rx->hot[i]);
        if (count > 0) {
            rx->hot[i]->heat = UCT_XNS_COOL_TICKS;
            total += count;
        }
    }

    if (xns_unlikely(rx->backlog |
                     xns_load(&rx->inbox.segment->shm->header.bell))) {
        total += uct_xns_rx_answer_bell(rx, true);
    }

    return total;
}

unsigned uct_xns_rx_drain(uct_xns_rx_t *rx, uint64_t id)
{
    const uct_xns_header_t *header = &rx->inbox.segment->shm->header;
    unsigned total                 = 0;
    uct_xns_rx_link_t *rx_link;

    for (int slot = -1;
         (slot = uct_xns_find_sender(header, id, slot + 1)) >= 0;) {
        rx_link = uct_xns_rx_rx_link(rx, slot);
        while ((rx_link != NULL) && (total < UCT_XNS_RING_LINES) &&
               uct_xns_rx_link_has_record(rx_link)) {
            total += uct_xns_rx_link_deliver(&rx->inbox, rx_link);
        }
    }

    return total;
}

/* Take @a ticks from each hot link, and cool those that have none left. */
static void uct_xns_rx_cool(uct_xns_rx_t *rx, unsigned ticks)
{
    unsigned kept = 0;
    uint64_t start;

    rx->inbox.heard = NULL;
    for (unsigned i = 0; i < rx->hot_count; ++i) {
        uct_xns_rx_link_t *rx_link = rx->hot[i];

        rx_link->reply = NULL;
        rx_link->heat -= xns_min(ticks, rx_link->heat);
        if (rx_link->heat > 0) {
            rx->hot[kept++] = rx_link;
            continue;
        }

        rx_link->hot = false;
        xns_store_release(&rx_link->ring.link->ring_ctl.polled, 0);
        rx->backlog |= uct_xns_bell_bit(rx_link->slot);
    }

    if (kept < rx->hot_count) {
        rx->hot_count = kept;
        xns_full_fence();
        for (start = xns_time_ns(); xns_time_ns() - start < UCT_XNS_COOL_NS;) {
        }
    }
}

void uct_xns_rx_tick(uct_xns_rx_t *rx)
{
    uct_xns_rx_cool(rx, 1);
}

static void uct_xns_rx_link_reap(uct_xns_rx_t *rx, uct_xns_rx_link_t *rx_link)
{
    bool alive =
            uct_xns_segment_sender_is_alive(rx->inbox.segment, rx_link->slot);

    if (rx_link->hot && !alive) {
        rx_link->heat = 0;
        uct_xns_rx_cool(rx, 0);
    }

    /* It may have died between a record and the doorbell. */
    if (uct_xns_rx_link_has_work(rx, rx_link)) {
        rx->backlog |= uct_xns_bell_bit(rx_link->slot);
    } else if (!alive &&
               uct_xns_responder_free_link(&rx->responder, rx_link->slot)) {
        rx_link->ring.link = NULL;
    }
}

void uct_xns_rx_reap(uct_xns_rx_t *rx, unsigned count)
{
    /* One slot more, whose sender may have died before it rang, or
     * never come */
    unsigned limit = xns_min(rx->slot_limit + 1, UCT_XNS_MAX_LINKS);
    uct_xns_rx_link_t *rx_link;

    for (unsigned seen = 0; (seen < limit) && (count > 0); ++seen) {
        rx->reap_cursor = (rx->reap_cursor + 1) % limit;
        rx_link         = uct_xns_rx_rx_link(rx, rx->reap_cursor);
        if (rx_link != NULL) {
            uct_xns_rx_link_reap(rx, rx_link);
            count -= rx_link->ring.link != NULL;
        }
    }
}

void uct_xns_rx_tell_news(uct_xns_rx_t *rx,
                          void (*tell)(void *arg, uint64_t id, bool broken),
                          void *arg)
{
    for (unsigned slot = 0; (slot < rx->slot_limit) && (rx->inbox.news > 0);
         ++slot) {
        uct_xns_rx_link_t *rx_link = &rx->rx_links[slot];

        if (rx_link->is_news && (rx_link->ring.link != NULL)) {
            rx_link->is_news = false;
            tell(arg, xns_load(&rx->inbox.segment->shm->header.senders[slot]),
                 rx_link->broken);
        }
    }

    rx->inbox.news = 0;
}

bool uct_xns_rx_has_work(uct_xns_rx_t *rx)
{
    for (unsigned i = 0; i < rx->hot_count; ++i) {
        if (uct_xns_rx_link_has_work(rx, rx->hot[i])) {
            return true;
        }
    }

    uct_xns_rx_answer_bell(rx, false);
    return rx->backlog != 0;
}

bool uct_xns_rx_arm(uct_xns_rx_t *rx)
{
    uct_xns_rx_cool(rx, UCT_XNS_COOL_TICKS);
    uct_xns_bell_arm(&rx->inbox.segment->shm->header,
                     rx->inbox.segment->fifo.fd, ++rx->sleeps);
    return !uct_xns_rx_has_work(rx);
}
