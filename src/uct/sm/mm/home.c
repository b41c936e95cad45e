/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "home.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>

static int uct_xns_home_take_identity(uct_xns_home_t *home, unsigned methods,
                                      xns_error_t *error)
{
    uct_xns_owner_t *owner = &home->owner;
    int ret                = xns_boot_id_read(owner->boot_id);

    if (ret < 0) {
        return xns_error_set(error, -ret, "cannot read the boot id in /proc");
    }

    for (xns_ns_type_t type = 0; type < XNS_NS_LAST; ++type) {
        owner->ns[type] = xns_ns_inode(0, type);
    }

    owner->pid           = getpid();
    owner->uid           = geteuid();
    owner->gid           = getegid();
    owner->methods       = methods;
    owner->probe_address = (uintptr_t)&home->id;
    return 0;
}

static int uct_xns_home_create_files(uct_xns_home_t *home, xns_error_t *error)
{
    int ret;

    do {
        home->id = xns_random_id();
        ret      = xns_file_create(&home->dir, home->id, XNS_FILE_SEGMENT,
                                   &home->file, error);
        if (ret == 0) {
            ret = xns_file_create(&home->dir, home->id, XNS_FILE_FIFO,
                                  &home->fifo, error);
            if (ret < 0) {
                xns_file_close(&home->file);
            }
        }
    } while (ret == -EAGAIN);

    return ret;
}

/* On tmpfs the policy belongs to the file, so it also holds for the links that
 * senders reserve. A sandbox may refuse the call; they then lie where it falls.
 */
static void uct_xns_home_prefer_our_node(uct_xns_home_t *home)
{
    unsigned long nodes[16] = {0};
    const unsigned per_word = 8 * sizeof(nodes[0]);
    unsigned node;

    if ((syscall(SYS_getcpu, NULL, &node, NULL) == 0) &&
        (node + 1 < 8 * sizeof(nodes))) {
        nodes[node / per_word] = 1ul << (node % per_word);
        syscall(SYS_mbind, home->segment, sizeof(*home->segment),
                MPOL_PREFERRED, nodes, 8 * sizeof(nodes), 0);
    }
}

static int uct_xns_home_map(uct_xns_home_t *home, xns_error_t *error)
{
    void *address = NULL;
    uct_xns_header_t *header;
    int ret;

    ret = xns_file_resize(&home->file, sizeof(*home->segment));
    if (ret == 0) {
        ret = xns_file_reserve(&home->file, 0, UCT_XNS_SEGMENT_BASE_SIZE);
    }

    if (ret < 0) {
        errno = -ret;
        return xns_error_set(error, errno, "cannot make a segment in '%s': %m",
                             home->dir.path);
    }

    ret = xns_file_map(&home->dir, &home->file, 0, sizeof(*home->segment),
                       &address, error);
    if (ret < 0) {
        return ret;
    }

    /* A core dump would fill every hole. */
    madvise(address, sizeof(*home->segment), MADV_DONTDUMP);
    home->segment = address;
    uct_xns_home_prefer_our_node(home);

    header          = &home->segment->header;
    header->version = UCT_XNS_WIRE_VERSION;
    header->id      = home->id;
    header->owner   = home->owner;
    xns_store_release(&header->magic, UCT_XNS_SEGMENT_MAGIC);
    return 0;
}

int uct_xns_home_create(uct_xns_home_t *home,
                        const uct_xns_settings_t *settings, xns_error_t *error)
{
    int ret;

    ret = uct_xns_home_take_identity(home, settings->methods, error);
    if (ret < 0) {
        return ret;
    }

    ret = uct_xns_settings_open_dir(settings, &home->dir, error);
    if (ret < 0) {
        return ret;
    }

    /* There, another node's lock may not show. */
    if (home->dir.fs_kind != XNS_FS_NETWORK) {
        xns_dir_sweep(&home->dir);
    }

    ret = uct_xns_home_create_files(home, error);
    if (ret < 0) {
        goto err_close_dir;
    }

    ret = uct_xns_home_map(home, error);
    if (ret < 0) {
        goto err_close_files;
    }

    return 0;

err_close_files:
    xns_file_close(&home->fifo);
    xns_file_close(&home->file);
err_close_dir:
    xns_dir_close(&home->dir);
    return ret;
}

/* If this fails, the sender goes on with the link's own, smaller, buffers. */
void uct_xns_home_map_pool(uct_xns_home_t *home, unsigned slot)
{
    const xns_file_t file = {
            .id   = xns_load(&home->segment->header.senders[slot]),
            .kind = XNS_FILE_SEGMENT};
    void *address = NULL;

    if (!xns_exchange(&home->tried_pool[slot], true) &&
        (xns_file_map(&home->dir, &file, 0, UCT_XNS_SEGMENT_BASE_SIZE, &address,
                      NULL) == 0)) {
        xns_store_release(&home->senders[slot], address);
        xns_store_release(&home->segment->links[slot].ring_ctl.has_pool, 1);
    }
}

static void uct_xns_home_unmap_pool(uct_xns_home_t *home, unsigned slot)
{
    if (home->senders[slot] != NULL) {
        xns_file_unmap_segment(home->senders[slot], UCT_XNS_SEGMENT_BASE_SIZE);
        home->senders[slot] = NULL;
    }

    home->tried_pool[slot] = false;
}

void uct_xns_home_destroy(uct_xns_home_t *home)
{
    for (unsigned slot = 0; slot < UCT_XNS_MAX_LINKS; ++slot) {
        uct_xns_home_unmap_pool(home, slot);
    }

    xns_file_unmap_segment(home->segment, sizeof(*home->segment));
    xns_file_close(&home->fifo);
    xns_file_close(&home->file);
    xns_dir_close(&home->dir);
}

uct_xns_link_t *uct_xns_home_link(uct_xns_home_t *home, unsigned slot)
{
    /* SLOT */
    if (xns_load_acquire(&home->segment->header.senders[slot]) == 0) {
        return NULL;
    }

    /* The sender has done this, unless the claim is damage. */
    if (!xns_load(&home->reserved[slot])) {
        if (xns_file_reserve(&home->file, uct_xns_link_offset(slot),
                             sizeof(uct_xns_link_t)) < 0) {
            return NULL;
        }
        xns_store(&home->reserved[slot], true);
    }

    return &home->segment->links[slot];
}

int uct_xns_home_promise(uct_xns_home_t *home, uint64_t id, int *slot_p)
{
    uct_xns_header_t *header = &home->segment->header;
    int slot, ret;

    *slot_p = -1;
    while (uct_xns_find_sender(header, id, 0) < 0) {
        slot = uct_xns_find_sender(header, 0, 0);
        if (slot < 0) {
            return -EMLINK;
        }

        ret = xns_file_reserve(&home->file, uct_xns_link_offset(slot),
                               sizeof(uct_xns_link_t));
        if (ret < 0) {
            return ret;
        }

        /* The peer may be connecting too, and a second link would be waste. */
        xns_store(&home->promised[slot], true);
        if ((uct_xns_find_sender(header, id, 0) < 0) &&
            uct_xns_claim_slot(header, slot, id)) {
            *slot_p = slot;
            break;
        }
        uct_xns_home_end_promise(home, slot);
    }

    return 0;
}

void uct_xns_home_end_promise(uct_xns_home_t *home, int slot)
{
    if (slot >= 0) {
        xns_store(&home->promised[slot], false);
    }
}

bool uct_xns_home_sender_is_alive(const uct_xns_home_t *home, unsigned slot)
{
    return xns_load(&home->promised[slot]) ||
           xns_file_is_locked(&home->fifo, UCT_XNS_LINK_LOCK(slot));
}

bool uct_xns_home_free_link(uct_xns_home_t *home, unsigned slot)
{
    if (!xns_file_lock(&home->fifo, UCT_XNS_LINK_LOCK(slot), F_WRLCK)) {
        return false;
    }

    /* Where pages are larger than 4 KB, the kernel clears the part pages. */
    if (!xns_file_release(&home->file, uct_xns_link_offset(slot),
                          sizeof(uct_xns_link_t))) {
        memset(&home->segment->links[slot], 0, sizeof(uct_xns_link_t));
    }

    uct_xns_home_unmap_pool(home, slot);
    xns_store(&home->reserved[slot], false);
    xns_store_release(&home->segment->header.senders[slot], 0); /* SLOT */
    xns_file_lock(&home->fifo, UCT_XNS_LINK_LOCK(slot), F_UNLCK);
    return true;
}
