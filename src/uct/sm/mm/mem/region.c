/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "lock.h"
#include "region.h"

#include "ucs/sys/invariant.h"

#include "ucs/arch/cpu.h"

#include <sched.h>
#include <stdlib.h>

/* Odd, so that no serial number comes twice; and long, so that damage to a few
 * bytes of one key does not make it the next. */
#define UCT_XNS_SERIAL_STEP 0x9e3779b97f4a7c15ull

/* A key is a mark, a serial number that starts at random, and an index. */
#define UCT_XNS_KEY_MARK    (1ull << 63)
#define UCT_XNS_MAX_REGIONS (1u << 24)

void uct_xns_regions_init(uct_xns_regions_t *regions)
{
    *regions = (uct_xns_regions_t){.serial = xns_random_id(), .pid = getpid()};
    ucs_list_head_init(&regions->memories);
}

void uct_xns_regions_cleanup(uct_xns_regions_t *regions)
{
    for (uint32_t i = 0; i < regions->count; ++i) {
        /* The program may go on using what it has not freed. */
        if (regions->table[i]->allocated != NULL) {
            uct_xns_memory_abandon(regions->table[i]->allocated);
        }
        free(regions->table[i]);
    }

    free(regions->table);
}

static uct_xns_region_t *uct_xns_region_new(uct_xns_regions_t *regions)
{
    uint32_t count = regions->count;
    uct_xns_region_t **table, *region;

    if (count == UCT_XNS_MAX_REGIONS) {
        return NULL;
    }

    /* The table is full at each power of two. */
    if ((count & (count - 1)) == 0) {
        table = realloc(regions->table,
                        xns_max(2 * count, 1) * sizeof(uct_xns_region_t *));
        if (table == NULL) {
            return NULL;
        }
        regions->table = table;
    }

    region = calloc(1, sizeof(*region));
    if (region != NULL) {
        region->index                    = count;
        regions->table[regions->count++] = region;
    }

    return region;
}

static uct_xns_memory_t *uct_xns_memory_of(uct_xns_regions_t *regions,
                                           const void *address, size_t length)
{
    uct_xns_memory_t *memory;

    ucs_list_for_each (memory, &regions->memories, list) {
        if (uct_xns_range_holds((uintptr_t)memory->address, memory->length,
                                (uintptr_t)address, length)) {
            return memory;
        }
    }

    return NULL;
}

uct_xns_region_t *uct_xns_region_add(uct_xns_regions_t *regions, void *address,
                                     size_t length, unsigned access,
                                     uct_xns_memory_t *allocated)
{
    uct_xns_region_t *region;
    uct_xns_memory_t *memory;

    uct_xns_lock();
    region = regions->free_list;
    if (region != NULL) {
        regions->free_list = region->next_free;
    } else if ((region = uct_xns_region_new(regions)) == NULL) {
        goto out;
    }

    if ((allocated != NULL) && (allocated->header != NULL)) {
        ucs_list_add_head(&regions->memories, &allocated->list);
    }

    regions->serial += UCT_XNS_SERIAL_STEP;
    region->info = (uct_xns_region_info_t){
            .key = UCT_XNS_KEY_MARK | (regions->serial * UCT_XNS_MAX_REGIONS) |
                   region->index,
            .address = (uintptr_t)address,
            .length  = length,
            .access  = access};

    memory = uct_xns_memory_of(regions, address, length);
    region->grant =
            (memory != NULL)
                    ? uct_xns_memory_grant(memory,
                                           uct_xns_grant_of(region->info.key,
                                                            (uintptr_t)address,
                                                            length, access))
                    : -1;
    region->granted   = (region->grant >= 0) ? memory : NULL;
    region->allocated = allocated;

out:
    uct_xns_unlock();
    return region;
}

static void uct_xns_region_revoke(uct_xns_regions_t *regions,
                                  uct_xns_region_t *region)
{
    region->info.key = 0;
    if (region->granted != NULL) {
        uct_xns_memory_revoke(region->granted, region->grant);
        region->granted = NULL;
    }

    /* A forked child has the pins, but not the threads that hold them. */
    while (xns_load_acquire(&region->pins) && (getpid() == regions->pid)) {
        uct_xns_unlock();
        sched_yield();
        uct_xns_lock();
    }
}

void uct_xns_region_remove(uct_xns_regions_t *regions, uct_xns_region_t *region)
{
    uct_xns_memory_t *memory = region->allocated;

    uct_xns_lock();
    uct_xns_region_revoke(regions, region);

    /* UCP's cache keeps registrations of memory for a while after its end. */
    if ((memory != NULL) && (memory->header != NULL)) {
        ucs_list_del(&memory->list);
        for (uint32_t i = 0; i < regions->count; ++i) {
            if (regions->table[i]->granted == memory) {
                regions->table[i]->granted = NULL;
            }
        }
    }

    region->allocated  = NULL;
    region->next_free  = regions->free_list;
    regions->free_list = region;
    uct_xns_unlock();

    if (memory != NULL) {
        uct_xns_memory_free(memory);
    }
}

void uct_xns_region_pack(const uct_xns_region_t *region,
                         uct_xns_packed_rkey_t *packed)
{
    const uct_xns_memory_t *memory = region->granted;

    *packed = (uct_xns_packed_rkey_t){
            .key            = region->info.key,
            .address        = region->info.address,
            .length         = region->info.length,
            .memory_id      = (memory != NULL) ? memory->file.id : 0,
            .region_address = (uintptr_t)&region->info,
            .grant          = region->grant,
            .access         = region->info.access,
            .version        = UCT_XNS_WIRE_VERSION};
}

uct_xns_region_t *uct_xns_region_pin(uct_xns_regions_t *regions, uint64_t key)
{
    uint32_t index           = key % UCT_XNS_MAX_REGIONS;
    uct_xns_region_t *region = NULL;

    uct_xns_lock();
    if ((key != 0) && (index < regions->count) &&
        (regions->table[index]->info.key == key)) {
        region = regions->table[index];
        __atomic_add_fetch(&region->pins, 1, __ATOMIC_RELAXED);
    }
    uct_xns_unlock();
    return region;
}

void uct_xns_region_unpin(uct_xns_region_t *region)
{
    xns_assert(xns_load(&region->pins) > 0);
    __atomic_sub_fetch(&region->pins, 1, __ATOMIC_RELEASE);
}

uint64_t uct_xns_regions_locate(uct_xns_regions_t *regions, const void *address,
                                size_t length, uint64_t *offset_p)
{
    const uct_xns_memory_t *memory;
    uint64_t id = 0;

    uct_xns_lock();
    memory = uct_xns_memory_of(regions, address, length);
    if (memory != NULL) {
        id        = memory->file.id;
        *offset_p = (const char *)address - memory->address;
    }
    uct_xns_unlock();
    return id;
}
