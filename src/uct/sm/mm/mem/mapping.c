/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "mapping.h"
#include "lock.h"

#include "ucs/arch/cpu.h"
#include "ucs/shm/file.h"

#include <stdlib.h>
#include <sys/mman.h>

static UCS_LIST_HEAD(uct_xns_mappings);

static bool uct_xns_mapping_is_live(const uct_xns_mapping_t *mapping)
{
    return xns_load_acquire(&mapping->header->magic) == UCT_XNS_MEMORY_MAGIC;
}

static void uct_xns_mappings_drop_unused(uint64_t idle_ns)
{
    uct_xns_mapping_t *mapping, *next;

    ucs_list_for_each_safe (mapping, next, &uct_xns_mappings, list) {
        if ((mapping->refs == 0) &&
            (!uct_xns_mapping_is_live(mapping) ||
             (xns_time_ns() - mapping->released_ns >= idle_ns))) {
            ucs_list_del(&mapping->list);
            munmap(mapping->data, mapping->length);
            munmap((void *)mapping->header, sizeof(*mapping->header));
            free(mapping);
        }
    }
}

static bool uct_xns_mapping_map(uct_xns_mapping_t *mapping,
                                const xns_dir_t *dir)
{
    const xns_file_t file = {.id = mapping->id, .kind = XNS_FILE_MEMORY};
    void *header = NULL, *data = NULL;

    if (xns_file_map(dir, &file, 0, sizeof(*mapping->header), &header, NULL) <
        0) {
        return false;
    }

    mapping->header  = header;
    mapping->address = xns_load(&mapping->header->address);
    mapping->length  = xns_load(&mapping->header->length);
    if (!uct_xns_mapping_is_live(mapping) ||
        (mapping->header->id != mapping->id) ||
        (xns_file_map(dir, &file, UCT_XNS_MEMORY_OFFSET, mapping->length, &data,
                      NULL) < 0)) {
        munmap(header, sizeof(*mapping->header));
        return false;
    }

    mapping->data = data;
    return true;
}

uct_xns_mapping_t *uct_xns_attach(const xns_dir_t *dir, uint64_t id)
{
    uct_xns_mapping_t *mapping;

    ucs_list_for_each (mapping, &uct_xns_mappings, list) {
        if (mapping->id == id) {
            ++mapping->refs;
            return mapping;
        }
    }

    uct_xns_mappings_drop_unused(UINT64_MAX);

    mapping = calloc(1, sizeof(*mapping));
    if (mapping == NULL) {
        return NULL;
    }

    mapping->id   = id;
    mapping->refs = 1;
    if (!uct_xns_mapping_map(mapping, dir)) {
        free(mapping);
        return NULL;
    }

    ucs_list_add_head(&uct_xns_mappings, &mapping->list);
    return mapping;
}

void uct_xns_detach(uct_xns_mapping_t *mapping)
{
    uct_xns_lock();
    --mapping->refs;
    mapping->released_ns = xns_time_ns();
    if (!uct_xns_mapping_is_live(mapping)) {
        uct_xns_mappings_drop_unused(UINT64_MAX);
    }
    uct_xns_unlock();
}

void uct_xns_mappings_trim(uint64_t idle_ns)
{
    uct_xns_lock();
    uct_xns_mappings_drop_unused(idle_ns);
    uct_xns_unlock();
}
