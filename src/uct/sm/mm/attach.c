/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "attach.h"
#include "lock.h"

#include "ucs/arch/cpu.h"
#include "ucs/sys/file.h"

#include <stdlib.h>
#include <sys/mman.h>

static UCS_LIST_HEAD(uct_xns_attachments);

static bool uct_xns_attachment_is_live(const uct_xns_attachment_t *attachment)
{
    return xns_load_acquire(&attachment->header->magic) == UCT_XNS_MEMORY_MAGIC;
}

static void uct_xns_attachments_drop_unused(uint64_t idle_ns)
{
    uct_xns_attachment_t *attachment, *next;

    ucs_list_for_each_safe (attachment, next, &uct_xns_attachments, list) {
        if ((attachment->refs == 0) &&
            (!uct_xns_attachment_is_live(attachment) ||
             (xns_time_ns() - attachment->released_ns >= idle_ns))) {
            ucs_list_del(&attachment->list);
            munmap(attachment->data, attachment->length);
            munmap((void *)attachment->header, sizeof(*attachment->header));
            free(attachment);
        }
    }
}

static bool uct_xns_attachment_map(uct_xns_attachment_t *attachment,
                                   const xns_dir_t *dir)
{
    const xns_file_t file = {.id = attachment->id, .kind = XNS_FILE_MEMORY};
    void *header = NULL, *data = NULL;

    if (xns_file_map(dir, &file, 0, sizeof(*attachment->header), &header,
                     NULL) < 0) {
        return false;
    }

    attachment->header  = header;
    attachment->address = xns_load(&attachment->header->address);
    attachment->length  = xns_load(&attachment->header->length);
    if (!uct_xns_attachment_is_live(attachment) ||
        (attachment->header->id != attachment->id) ||
        (xns_file_map(dir, &file, UCT_XNS_MEMORY_OFFSET, attachment->length,
                      &data, NULL) < 0)) {
        munmap(header, sizeof(*attachment->header));
        return false;
    }

    attachment->data = data;
    return true;
}

uct_xns_attachment_t *uct_xns_attach(const xns_dir_t *dir, uint64_t id)
{
    uct_xns_attachment_t *attachment;

    ucs_list_for_each (attachment, &uct_xns_attachments, list) {
        if (attachment->id == id) {
            ++attachment->refs;
            return attachment;
        }
    }

    uct_xns_attachments_drop_unused(UINT64_MAX);

    attachment = calloc(1, sizeof(*attachment));
    if (attachment == NULL) {
        return NULL;
    }

    attachment->id   = id;
    attachment->refs = 1;
    if (!uct_xns_attachment_map(attachment, dir)) {
        free(attachment);
        return NULL;
    }

    ucs_list_add_head(&uct_xns_attachments, &attachment->list);
    return attachment;
}

void uct_xns_detach(uct_xns_attachment_t *attachment)
{
    uct_xns_lock();
    --attachment->refs;
    attachment->released_ns = xns_time_ns();
    if (!uct_xns_attachment_is_live(attachment)) {
        uct_xns_attachments_drop_unused(UINT64_MAX);
    }
    uct_xns_unlock();
}

void uct_xns_attachments_trim(uint64_t idle_ns)
{
    uct_xns_lock();
    uct_xns_attachments_drop_unused(idle_ns);
    uct_xns_unlock();
}
