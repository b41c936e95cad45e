/* SPDX-License-Identifier: BSD-3-Clause */

/* An interface's own files: the segment that peers send into, and its FIFO. */

#ifndef UCT_XNS_SEGMENT_H_
#define UCT_XNS_SEGMENT_H_

#include "uct/sm/mm/mem/settings.h"
#include "ucs/arch/cpu.h"
#include "ucs/shm/file.h"
#include "uct/sm/mm/wire/wire.h"

typedef struct {
    uct_xns_shm_t *shm;
    unsigned link_count; /* That the file and its mapping have room for */
    uint64_t id;
    uct_xns_owner_t owner; /* Peers can overwrite the published one */
    xns_dir_t dir;
    xns_file_t file;
    xns_file_t fifo;
    bool reserved[UCT_XNS_MAX_LINKS];
    bool promised[UCT_XNS_MAX_LINKS];
    bool tried_pool[UCT_XNS_MAX_LINKS];
    uct_xns_shm_t *senders[UCT_XNS_MAX_LINKS]; /* Up to their links */
} uct_xns_segment_t;

/** Returns 0 or -errno. */
int uct_xns_segment_create(uct_xns_segment_t *segment,
                           const uct_xns_settings_t *settings,
                           xns_error_t *error);

/** Whether so many processes could all start in a directory, and all connect.
 */
int uct_xns_segment_check(const char *path, unsigned processes,
                          xns_error_t *error);

/** Append to the error of a failed start what would mend it. */
void uct_xns_segment_add_cure(xns_error_t *error);

void uct_xns_segment_destroy(uct_xns_segment_t *segment);

/** The link in a slot, or NULL if no sender has claimed it. Thread-safe. */
uct_xns_link_t *uct_xns_segment_link(uct_xns_segment_t *segment, unsigned slot);

/** Map the pool of a link's sender and tell it so, once. Thread-safe. */
void uct_xns_segment_map_pool(uct_xns_segment_t *segment, unsigned slot);

/** A range of that pool, or NULL if it is not mapped or is out of bounds. */
static inline void *uct_xns_segment_in_pool(uct_xns_segment_t *segment,
                                            unsigned slot, uint32_t offset,
                                            uint32_t length)
{
    uct_xns_shm_t *sender = xns_load_acquire(&segment->senders[slot]);

    return ((sender != NULL) &&
            ((uint64_t)offset + length <= sizeof(sender->pool)))
                   ? &sender->pool[offset]
                   : NULL;
}

/**
 * Keep a link for the interface @a id, unless it has one: UCP aborts if a peer
 * that we reach cannot reach us. Sets the slot, or -1. Returns 0 or -errno.
 */
int uct_xns_segment_promise(uct_xns_segment_t *segment, uint64_t id,
                            int *slot_p);

void uct_xns_segment_end_promise(uct_xns_segment_t *segment, int slot);

/** Whether the sender of a link has it open, or may yet open it. */
bool uct_xns_segment_sender_is_alive(const uct_xns_segment_t *segment,
                                     unsigned slot);

/** Make the slot of a sender that has gone as good as new, if it can be now. */
bool uct_xns_segment_free_link(uct_xns_segment_t *segment, unsigned slot);

/** The first slot from @a slot on that holds @a id, or -1. */
static inline int uct_xns_find_sender(const uct_xns_header_t *header,
                                      uint64_t id, int slot)
{
    for (; slot < UCT_XNS_MAX_LINKS; ++slot) {
        if (xns_load_acquire(&header->senders[slot]) == id) { /* SLOT */
            return slot;
        }
    }

    return -1;
}

static inline bool uct_xns_claim_slot(uct_xns_header_t *header, int slot,
                                      uint64_t id)
{
    return __sync_bool_compare_and_swap(&header->senders[slot], 0,
                                        id); /* SLOT */
}

static inline size_t uct_xns_link_offset(unsigned slot)
{
    return UCT_XNS_SEGMENT_BASE_SIZE + (slot * sizeof(uct_xns_link_t));
}

#endif
