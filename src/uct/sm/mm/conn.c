/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "conn.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/mman.h>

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
    if (memcmp(conn->owner.boot_id, home->owner.boot_id, XNS_BOOT_ID_SIZE)) {
        return xns_error_set(error, EPROTO, "its segment has another boot id");
    }

    return 0;
}

/* The kernel settles a race for a slot, and lets go of it if we die. A slot
 * whose sender has gone is unlocked before its messages are delivered. */
static int uct_xns_conn_lock_slot(uct_xns_conn_t *conn, xns_error_t *error)
{
    const uint64_t *senders = conn->header->senders;

    for (unsigned slot = 0; slot < UCT_XNS_MAX_LINKS; ++slot) {
        if ((xns_load(&senders[slot]) != 0) ||
            !xns_file_lock(&conn->fifo, UCT_XNS_LINK_LOCK(slot))) {
            continue;
        }

        if (xns_load_acquire(&senders[slot]) == 0) { /* SLOT */
            conn->slot = slot;
            return 0;
        }

        xns_file_unlock(&conn->fifo, UCT_XNS_LINK_LOCK(slot));
    }

    return xns_error_set(error, EMLINK, "it has %d senders already",
                         UCT_XNS_MAX_LINKS);
}

static int uct_xns_conn_claim_link(uct_xns_conn_t *conn,
                                   const uct_xns_home_t *home,
                                   const xns_file_t *file, xns_error_t *error)
{
    void *address = NULL;
    size_t offset, skew;
    int ret;

    ret = uct_xns_conn_lock_slot(conn, error);
    if (ret < 0) {
        return ret;
    }

    offset = uct_xns_link_offset(conn->slot);
    skew   = uct_xns_link_skew(conn->slot);
    ret    = xns_file_map(&home->dir, file, offset - skew,
                          skew + sizeof(uct_xns_link_t), &address, error);
    if (ret < 0) {
        return ret;
    }

    ret = xns_file_reserve(file, offset, sizeof(uct_xns_link_t));
    if (ret < 0) {
        munmap(address, skew + sizeof(uct_xns_link_t));
        errno = -ret;
        return xns_error_set(error, errno,
                             "cannot reserve %zu KB for it in '%s': %m",
                             sizeof(uct_xns_link_t) / 1024, home->dir.path);
    }

    conn->ring.link = (uct_xns_link_t *)((char *)address + skew);
    xns_store_release(&conn->header->senders[conn->slot], home->id); /* SLOT */

    /* So that the peer knows of the slot, to free it, even if we never send */
    uct_xns_bell_ring(conn->header, conn->slot);
    return 0;
}

int uct_xns_conn_open(uct_xns_conn_t *conn, const uct_xns_home_t *home,
                      uint64_t id, xns_error_t *error)
{
    void *header = NULL;
    xns_file_t file;
    int ret;

    memset(conn, 0, sizeof(*conn));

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

    ret = xns_file_map(&home->dir, &file, 0, sizeof(*conn->header), &header,
                       error);
    if (ret < 0) {
        goto err_close_fifo;
    }

    conn->header = header;
    ret          = uct_xns_conn_check_header(conn, home, id, error);
    if (ret == 0) {
        ret = uct_xns_conn_claim_link(conn, home, &file, error);
    }

    if (ret == 0) {
        goto out;
    }

    munmap(header, sizeof(*conn->header));
err_close_fifo:
    xns_file_close(&conn->fifo);
out:
    xns_file_close(&file);
    return ret;
}

void uct_xns_conn_close(uct_xns_conn_t *conn)
{
    size_t skew = uct_xns_link_skew(conn->slot);

    munmap((char *)conn->ring.link - skew, skew + sizeof(uct_xns_link_t));
    munmap(conn->header, sizeof(*conn->header));
    xns_file_close(&conn->fifo);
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
