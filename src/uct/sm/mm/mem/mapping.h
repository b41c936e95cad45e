/* SPDX-License-Identifier: BSD-3-Clause */

/* This process's mappings of its peers' allocations. */

#ifndef UCT_XNS_MAPPING_H_
#define UCT_XNS_MAPPING_H_

#include "ucs/shm/dir.h"
#include "uct/sm/mm/wire/wire.h"

#include <ucs/datastruct/list.h>

typedef struct {
    uint64_t id;
    const uct_xns_memory_header_t *header;
    char *data;
    uint64_t address; /* These two as they were when checked */
    uint64_t length;
    unsigned refs;
    uint64_t released_ns;
    ucs_list_link_t list;
} uct_xns_mapping_t;

/** Map an allocation, or find it mapped. NULL if it cannot be. Hold
 * the lock. */
uct_xns_mapping_t *uct_xns_attach(const xns_dir_t *dir, uint64_t id);

void uct_xns_detach(uct_xns_mapping_t *mapping);

/** Unmap what is unused and was freed, or has been unused for @a idle_ns. */
void uct_xns_mappings_trim(uint64_t idle_ns);

#endif
