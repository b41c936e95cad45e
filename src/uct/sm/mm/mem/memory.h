/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory that xns allocates, in a file that peers can map. */

#ifndef UCT_XNS_MEMORY_H_
#define UCT_XNS_MEMORY_H_

#include "ucs/shm/file.h"
#include "uct/sm/mm/wire/wire.h"

#include <ucs/datastruct/list.h>

typedef struct {
    char *address;
    size_t length;
    uct_xns_memory_header_t *header; /* NULL if the memory is private */
    xns_file_t file;
    ucs_list_link_t list;
} uct_xns_memory_t;

/**
 * Allocate whole pages, at @a fixed_address unless it is NULL. If @a dir is
 * NULL or cannot hold them they are private. NULL if there is no memory.
 */
uct_xns_memory_t *uct_xns_memory_alloc(const xns_dir_t *dir, size_t length,
                                       void *fixed_address);

void uct_xns_memory_free(uct_xns_memory_t *memory);

/** Take the memory from peers, but leave it mapped here. */
void uct_xns_memory_abandon(uct_xns_memory_t *memory);

/** Publish a key's grant, for use on peers' mappings. Returns its index
 * or -1. */
int uct_xns_memory_grant(uct_xns_memory_t *memory, uint64_t value);

void uct_xns_memory_revoke(uct_xns_memory_t *memory, int grant);

/** Whether [address, address + length) lies in [base, base + size). */
static inline bool uct_xns_range_holds(uint64_t base, uint64_t size,
                                       uint64_t address, uint64_t length)
{
    return (address - base <= size) && (length <= size - (address - base));
}

#endif
