/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "conn.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>

/* How far into a page a link starts, where pages are larger than 4 KB */
static size_t uct_xns_link_skew(unsigned slot)
{
    return uct_xns_link_offset(slot) % sysconf(_SC_PAGESIZE);
}

static int uct_xns_conn_check_header(uct_xns_conn_t *conn,
                                     const uct_xns_home_t *home, uint64_t id,
                                     xns_error_t *error)
{
    const uct_xns_header_t *header = conn->header;

    if ((xns_load_acquire(&header->magic) != UCT_XNS_SEGMENT_MAGIC) ||
        (header->id != id)) {
        return xns_error_set(error, EPROTO, "its segment in '%s' is damaged",
                             home->dir.path);
    }

    if (header->version != UCT_XNS_WIRE_VERSION) {
        return xns_error_set(error, EPROTO,
                             "its segment has wire version %" PRIu64
                             ", and we have %d",
                             header->version, UCT_XNS_WIRE_VERSION);
    }

    conn->owner = header->owner;
    if (memcmp(conn->owner.boot_id, home->owner.boot_id, XNS_BOOT_ID_SIZE) !=
        0) {
        return xns_error_set(error, EPROTO, "its segment has another boot id");
    }

    return 0;
}

/* The lock keeps the peer from freeing the slot, until we close it or die. */
static int uct_xns_conn_try_slot(uct_xns_conn_t *conn, const xns_file_t *file,
                                 int slot)
{
    const uint64_t id = conn->home->id;
    int ret;

    if (!xns_file_lock(&conn->fifo, UCT_XNS_LINK_LOCK(slot), F_RDLCK)) {
        return -errno;
    }

    ret = xns_file_reserve(file, uct_xns_link_offset(slot),
                           sizeof(uct_xns_link_t));
    if ((ret == 0) && (xns_load_acquire(&conn->header->senders[slot]) != id) &&
        ((uct_xns_find_sender(conn->header, id, 0) >= 0) ||
         !uct_xns_claim_slot(conn->header, slot, id))) {
        ret = -EAGAIN;
    }

    if (ret < 0) {
        xns_file_lock(&conn->fifo, UCT_XNS_LINK_LOCK(slot), F_UNLCK);
    }

    return ret;
}

/* The slot that the peer has promised us, or else a free one */
static int uct_xns_conn_take_slot(uct_xns_conn_t *conn, const xns_file_t *file)
{
    int free_slot = -1;
    int slot, ret;

    for (int tries = 0; tries < UCT_XNS_MAX_LINKS; ++tries) {
        slot = uct_xns_find_sender(conn->header, conn->home->id, 0);
        if (slot < 0) {
            slot = free_slot =
                    uct_xns_find_sender(conn->header, 0, free_slot + 1);
        }

        if (slot < 0) {
            break;
        }

        ret = uct_xns_conn_try_slot(conn, file, slot);
        if (ret != -EAGAIN) {
            conn->slot = slot;
            return ret;
        }

        sched_yield();
    }

    return -EMLINK;
}

static int uct_xns_conn_claim_links(uct_xns_conn_t *conn,
                                    const xns_file_t *file, xns_error_t *error)
{
    /* It has a link to us, and so has promised us one in return. */
    bool is_answer =
            uct_xns_find_sender(&conn->home->segment->header, file->id, 0) >= 0;
    void *address = NULL;
    size_t skew;
    int ret;

    ret = uct_xns_conn_take_slot(conn, file);
    if (ret == 0) {
        /* So that the peer knows of the slot, even if we never send */
        uct_xns_bell_ring(conn->header, conn->slot);
        ret = uct_xns_home_promise(conn->home, file->id, &conn->promised_slot);
    }

    /* A peer that makes no progress leaves it to its thread to connect back,
     * and to free slots. */
    if (!is_answer) {
        uct_xns_conn_kick(conn);
    }

    if (ret == -EMLINK) {
        return xns_error_set(error, EMLINK, "one of us has %u senders already",
                             conn->home->link_count);
    } else if (ret == -ERANGE) {
        return xns_error_set(error, EPROTO,
                             "a segment in '%s' is cut short, or its ulimit "
                             "leaves no more links",
                             conn->home->dir.path);
    } else if (ret < 0) {
        errno = -ret;
        return xns_error_set(
                error, errno, "cannot reserve %zu KB each way in '%s': %m",
                sizeof(uct_xns_link_t) / 1024, conn->home->dir.path);
    }

    skew = uct_xns_link_skew(conn->slot);
    ret  = xns_file_map(&conn->home->dir, file,
                        uct_xns_link_offset(conn->slot) - skew,
                        skew + sizeof(uct_xns_link_t), &address, error);
    if (ret < 0) {
        uct_xns_home_end_promise(conn->home, conn->promised_slot);
        return ret;
    }

    /* A child that sent here would take the place of our next message. */
    conn->fifo.parent_only =
            (struct iovec){address, skew + sizeof(uct_xns_link_t)};
    conn->ring.link = (uct_xns_link_t *)((char *)address + skew);
    return 0;
}

int uct_xns_conn_open(uct_xns_conn_t *conn, uct_xns_home_t *home, uint64_t id,
                      xns_error_t *error)
{
    void *header = NULL;
    xns_file_t file;
    int ret;

    *conn = (uct_xns_conn_t){.home = home};

    ret = xns_file_open(&home->dir, id, XNS_FILE_SEGMENT, &file, error);
    if (ret < 0) {
        return ret;
    }

    ret = xns_file_open(&home->dir, id, XNS_FILE_FIFO, &conn->fifo, error);
    if (ret < 0) {
        goto out;
    }

    if (!uct_xns_conn_is_alive(conn)) {
        ret = xns_error_set(error, ESRCH, "it has exited");
        goto err_close_fifo;
    }

    ret = xns_file_map(&home->dir, &file, 0, UCT_XNS_SEGMENT_HEAD_SIZE, &header,
                       error);
    if (ret < 0) {
        goto err_close_fifo;
    }

    conn->header = header;
    ret          = uct_xns_conn_check_header(conn, home, id, error);
    if (ret == 0) {
        ret = uct_xns_conn_claim_links(conn, &file, error);
    }

    if (ret == 0) {
        goto out;
    }

    xns_file_unmap_segment(header, UCT_XNS_SEGMENT_HEAD_SIZE);
err_close_fifo:
    xns_file_close(&conn->fifo);
out:
    xns_file_close(&file);
    return ret;
}

void uct_xns_conn_close(uct_xns_conn_t *conn)
{
    xns_file_close(&conn->fifo);
    xns_file_unmap_segment(conn->fifo.parent_only.iov_base,
                           conn->fifo.parent_only.iov_len);
    xns_file_unmap_segment(conn->header, UCT_XNS_SEGMENT_HEAD_SIZE);
    uct_xns_home_end_promise(conn->home, conn->promised_slot);
}

void uct_xns_conn_kick(uct_xns_conn_t *conn)
{
    __atomic_fetch_or(&conn->header->kick,
                      1u << (conn->slot % UCT_XNS_KICK_CLASSES),
                      __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &conn->header->kick, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void uct_xns_conn_alert(uct_xns_conn_t *conn)
{
    uct_xns_bell_wake(conn->header, conn->fifo.fd,
                      uct_xns_bell_ring(conn->header, conn->slot));
}

void uct_xns_conn_settle(uct_xns_conn_t *conn)
{
    xns_full_fence();
    if (!uct_xns_conn_is_polled(conn) &&
        (xns_load(&conn->ring.link->ring_ctl.tail) != conn->ring.head)) {
        uct_xns_conn_alert(conn);
    }
}
