/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory that xns allocates: from the arena, where peers can map it. */

#ifndef UCT_XNS_MEMORY_H_
#define UCT_XNS_MEMORY_H_

#include "ucs/shm/arena.h"
#include "uct/sm/mm/wire/wire.h"

typedef struct uct_xns_memory {
    xns_extent_t extent;
    unsigned generation; /* Of the process whose arena has it; 0 if private */
    struct uct_xns_memory *next;
} uct_xns_memory_t;

/**
 * Allocate whole pages, at @a fixed_address unless it is NULL. They are private
 * without @a is_shared, or if the arena cannot grow. NULL if there is no
 * memory.
 */
uct_xns_memory_t *uct_xns_memory_alloc(size_t length, void *fixed_address,
                                       bool is_shared);

void uct_xns_memory_free(uct_xns_memory_t *memory);

/** Forget the memory, but leave it mapped. */
void uct_xns_memory_abandon(uct_xns_memory_t *memory);

/** Whether a range lies in the arena. If so, set all but the place's id. */
bool uct_xns_memory_locate(const void *address, size_t length,
                           uct_xns_place_t *place);

#endif
