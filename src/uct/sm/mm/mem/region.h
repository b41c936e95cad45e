/* SPDX-License-Identifier: BSD-3-Clause */

/* Registered memory: all that a peer can name, and only by its key. */

#ifndef UCT_XNS_REGION_H_
#define UCT_XNS_REGION_H_

#include "memory.h"
#include "ucs/sys/fork.h"

#include <uct/api/uct.h>

typedef struct uct_xns_region {
    uct_xns_region_info_t info;
    uint32_t index;
    uint32_t pins;               /* Copies in progress */
    uct_xns_memory_t *allocated; /* What to free with it, if anything */
    uct_xns_place_t place;       /* Of a range in the arena, without the id */
    bool is_granted;             /* Peers may map that */
    uint64_t *grant; /* A word of the arena, once it has needed one */
    uint64_t grant_offset;
    struct uct_xns_region *next_free;
} uct_xns_region_t;

/* Regions are reused but not freed, as peers keep their addresses. */
typedef struct {
    uct_xns_region_t **table;
    uint32_t count;
    uct_xns_region_t *free_list;
    uint64_t serial;
    bool may_grant;
    uct_xns_memory_t *grant_blocks; /* The first is being handed out */
    size_t grant_bytes;             /* That much of it has been */
    unsigned generation;            /* Of the process that has made them */
} uct_xns_regions_t;

void uct_xns_regions_init(uct_xns_regions_t *regions, bool may_grant);

void uct_xns_regions_cleanup(uct_xns_regions_t *regions);

/** NULL if out of memory. The region takes over @a allocated, unless NULL. */
uct_xns_region_t *uct_xns_region_add(uct_xns_regions_t *regions, void *address,
                                     size_t length, unsigned access,
                                     uct_xns_memory_t *allocated);

/** When this returns, no request of any peer touches the memory. */
void uct_xns_region_remove(uct_xns_regions_t *regions,
                           uct_xns_region_t *region);

/** All but the id of its place. */
void uct_xns_region_pack(const uct_xns_region_t *region,
                         uct_xns_packed_rkey_t *packed);

/** The region of @a key, whose removal waits until it is unpinned; or NULL. */
uct_xns_region_t *uct_xns_region_pin(uct_xns_regions_t *regions, uint64_t key);

void uct_xns_region_unpin(uct_xns_region_t *region);

/** In a forked child, the grants are the parent's and the pins are stale. */
static inline bool
uct_xns_regions_are_inherited(const uct_xns_regions_t *regions)
{
    return regions->generation != xns_fork_generation();
}

static inline bool uct_xns_regions_may_grant(const uct_xns_regions_t *regions)
{
    return regions->may_grant && !uct_xns_regions_are_inherited(regions);
}

/** What a put, a get or an atomic needs. */
static inline unsigned uct_xns_access_of(uct_xns_opcode_t opcode)
{
    return (opcode == UCT_XNS_OP_PUT)   ? UCT_MD_MEM_ACCESS_REMOTE_PUT
           : (opcode == UCT_XNS_OP_GET) ? UCT_MD_MEM_ACCESS_REMOTE_GET
                                        : UCT_MD_MEM_ACCESS_REMOTE_ATOMIC;
}

static inline bool uct_xns_region_allows(const uct_xns_region_info_t *info,
                                         uint64_t address, uint64_t length,
                                         unsigned access)
{
    return (info->access & access) &&
           xns_range_holds(info->address, info->length, address, length);
}

#endif
