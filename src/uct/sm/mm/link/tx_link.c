/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "tx_link.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>

/* How far into a page a link starts, where pages are larger than 4 KB */
static size_t uct_xns_link_skew(unsigned slot)
{
    return uct_xns_link_offset(slot) % sysconf(_SC_PAGESIZE);
}

static int uct_xns_tx_link_check_header(uct_xns_tx_link_t *tx,
                                        const uct_xns_segment_t *segment,
                                        uint64_t id, xns_error_t *error)
{
    const uct_xns_header_t *header = tx->header;

    if ((xns_load_acquire(&header->magic) != UCT_XNS_SEGMENT_MAGIC) ||
        (header->id != id)) {
        return xns_error_set(error, EPROTO, "its segment in '%s' is damaged",
                             segment->dir.path);
    }

    if (header->version != UCT_XNS_WIRE_VERSION) {
        return xns_error_set(error, EPROTO,
                             "its segment has wire version %" PRIu64
                             ", and we have %d",
                             header->version, UCT_XNS_WIRE_VERSION);
    }

    tx->owner = header->owner;
    if (memcmp(tx->owner.boot_id, segment->owner.boot_id, XNS_BOOT_ID_SIZE) !=
        0) {
        return xns_error_set(error, EPROTO, "its segment has another boot id");
    }

    return 0;
}

/* Once our files are removed, a peer can connect back only through /proc. */
static int uct_xns_tx_link_check_way_back(const uct_xns_tx_link_t *tx,
                                          uint64_t id, xns_error_t *error)
{
    const uct_xns_segment_t *segment = tx->segment;

    if (((tx->owner.ns[XNS_NS_USER] == segment->owner.ns[XNS_NS_USER]) &&
         (tx->owner.ns[XNS_NS_PID] == segment->owner.ns[XNS_NS_PID])) ||
        !uct_xns_segment_is_removed(segment) ||
        (uct_xns_find_sender(&segment->shm->header, id, 0) >= 0)) {
        return 0;
    }

    return xns_dir_blame_cleaner(&segment->dir, error);
}

/* The lock keeps the peer from freeing the slot, until we close it or die. */
static int uct_xns_tx_link_try_slot(uct_xns_tx_link_t *tx,
                                    const xns_file_t *file, int slot)
{
    const uint64_t id = tx->segment->id;
    int ret;

    if (!xns_file_lock(&tx->fifo, UCT_XNS_LINK_LOCK(slot), F_RDLCK)) {
        return -errno;
    }

    ret = xns_file_reserve(file, uct_xns_link_offset(slot),
                           sizeof(uct_xns_link_t));
    if ((ret == 0) && (xns_load_acquire(&tx->header->senders[slot]) != id) &&
        ((uct_xns_find_sender(tx->header, id, 0) >= 0) ||
         !uct_xns_claim_slot(tx->header, slot, id))) {
        ret = -EAGAIN;
    }

    if (ret < 0) {
        xns_file_lock(&tx->fifo, UCT_XNS_LINK_LOCK(slot), F_UNLCK);
    }

    return ret;
}

/* The slot that the peer has promised us, or else a free one */
static int uct_xns_tx_link_take_slot(uct_xns_tx_link_t *tx,
                                     const xns_file_t *file)
{
    int free_slot = -1;
    int slot, ret;

    for (int tries = 0; tries < UCT_XNS_MAX_LINKS; ++tries) {
        slot = uct_xns_find_sender(tx->header, tx->segment->id, 0);
        if (slot < 0) {
            slot = free_slot =
                    uct_xns_find_sender(tx->header, 0, free_slot + 1);
        }

        if (slot < 0) {
            break;
        }

        ret = uct_xns_tx_link_try_slot(tx, file, slot);
        if (ret != -EAGAIN) {
            tx->slot = slot;
            return ret;
        }

        sched_yield();
    }

    return -EMLINK;
}

static int uct_xns_tx_link_claim_links(uct_xns_tx_link_t *tx,
                                       uct_xns_slots_t *slots,
                                       const xns_file_t *file,
                                       xns_error_t *error)
{
    /* It has a link to us, and so has promised us one in return. */
    bool is_answer =
            uct_xns_find_sender(&tx->segment->shm->header, file->id, 0) >= 0;
    void *address = NULL;
    size_t skew;
    int ret;

    ret = uct_xns_tx_link_take_slot(tx, file);
    if (ret == 0) {
        /* So that the peer knows of the slot, even if we never send */
        uct_xns_bell_ring(tx->header, tx->slot);
        ret = uct_xns_slots_promise(slots, file->id, &tx->promised_slot);
    }

    /* A peer that makes no progress leaves it to its thread to connect back,
     * and to free slots. */
    if (!is_answer) {
        uct_xns_tx_link_kick(tx);
    }

    if (ret == -EMLINK) {
        return xns_error_set(error, EMLINK, "one of us has %u senders already",
                             tx->segment->link_count);
    } else if (ret == -ERANGE) {
        return xns_error_set(error, EPROTO,
                             "a segment in '%s' is cut short, or its ulimit "
                             "leaves no more links",
                             tx->segment->dir.path);
    } else if (ret < 0) {
        errno = -ret;
        return xns_error_set(
                error, errno, "cannot reserve %zu KB each way in '%s': %m",
                sizeof(uct_xns_link_t) / 1024, tx->segment->dir.path);
    }

    skew = uct_xns_link_skew(tx->slot);
    ret  = xns_file_map(&tx->segment->dir, file,
                        uct_xns_link_offset(tx->slot) - skew,
                        skew + sizeof(uct_xns_link_t), &address, error);
    if (ret < 0) {
        uct_xns_slot_end_promise(tx->promised_slot);
        return ret;
    }

    /* A child that sent here would take the place of our next message. */
    tx->fifo.parent_only =
            (struct iovec){address, skew + sizeof(uct_xns_link_t)};
    tx->ring.link = (uct_xns_link_t *)((char *)address + skew);
    return 0;
}

int uct_xns_tx_link_open(uct_xns_tx_link_t *tx, uct_xns_slots_t *slots,
                         uint64_t id, xns_error_t *error)
{
    uct_xns_segment_t *segment = slots->segment;
    void *header               = NULL;
    xns_file_t file;
    int ret;

    *tx = (uct_xns_tx_link_t){.segment = segment};

    ret = xns_file_open(&segment->dir, id, XNS_FILE_SEGMENT, &file, error);
    if (ret < 0) {
        return ret;
    }

    ret = xns_file_open(&segment->dir, id, XNS_FILE_FIFO, &tx->fifo, error);
    if (ret < 0) {
        goto out;
    }

    if (!uct_xns_tx_link_is_alive(tx)) {
        ret = xns_error_set(error, ESRCH, "it has exited");
        goto err_close_fifo;
    }

    ret = xns_file_map(&segment->dir, &file, 0, UCT_XNS_SEGMENT_HEAD_SIZE,
                       &header, error);
    if (ret < 0) {
        goto err_close_fifo;
    }

    tx->header = header;
    ret        = uct_xns_tx_link_check_header(tx, segment, id, error);
    if (ret == 0) {
        ret = uct_xns_tx_link_check_way_back(tx, id, error);
    }

    if (ret == 0) {
        ret = uct_xns_tx_link_claim_links(tx, slots, &file, error);
    }

    if (ret == 0) {
        goto out;
    }

    xns_munmap_unhooked(header, UCT_XNS_SEGMENT_HEAD_SIZE);
err_close_fifo:
    xns_file_close(&tx->fifo);
out:
    xns_file_close(&file);
    return ret;
}

void uct_xns_tx_link_close(uct_xns_tx_link_t *tx)
{
    xns_file_close(&tx->fifo);
    xns_munmap_unhooked(tx->fifo.parent_only.iov_base,
                        tx->fifo.parent_only.iov_len);
    xns_munmap_unhooked(tx->header, UCT_XNS_SEGMENT_HEAD_SIZE);
    uct_xns_slot_end_promise(tx->promised_slot);
}

void uct_xns_tx_link_kick(uct_xns_tx_link_t *tx)
{
    uct_xns_kick(tx->header, tx->slot);
}

void uct_xns_tx_link_alert(uct_xns_tx_link_t *tx)
{
    uct_xns_bell_wake(tx->header, tx->fifo.fd,
                      uct_xns_bell_ring(tx->header, tx->slot));
}

/* Pairs with the fence in uct_xns_rx_cool(): either we see that the link is no
 * longer polled, or the peer sees what we have stored. */
static void uct_xns_tx_link_fence(uct_xns_tx_link_t *tx)
{
    xns_full_fence();
    if (!uct_xns_tx_link_is_polled(tx) &&
        (xns_load(&tx->ring.link->ring_ctl.tail) != tx->ring.head)) {
        uct_xns_tx_link_alert(tx);
    }
}

void uct_xns_tx_link_unsettle(uct_xns_tx_link_t *tx)
{
    xns_store(&tx->ring.link->unfenced, 1);
    uct_xns_tx_link_fence(tx);
}

void uct_xns_tx_link_settle(uct_xns_tx_link_t *tx)
{
    uct_xns_tx_link_fence(tx);
    xns_store_release(&tx->ring.link->unfenced, 0); /* UNFENCED */
}
