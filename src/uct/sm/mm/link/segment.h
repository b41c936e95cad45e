/* SPDX-License-Identifier: BSD-3-Clause */

/* An interface's own files: the segment that peers send into, and its FIFO. */

#ifndef UCT_XNS_SEGMENT_H_
#define UCT_XNS_SEGMENT_H_

#include "ucs/arch/cpu.h"
#include "ucs/shm/file.h"
#include "uct/sm/mm/mem/settings.h"
#include "uct/sm/mm/wire/wire.h"

/** It does not change while the interface is open. */
typedef struct {
    uct_xns_shm_t *shm;
    unsigned link_count; /* That the file and its mapping have room for */
    uint64_t id;
    uct_xns_owner_t owner; /* Peers can overwrite the published one */
    xns_dir_t dir;
    xns_file_t file;
    xns_file_t fifo;
} uct_xns_segment_t;

/** Returns 0 or -errno. */
int uct_xns_segment_create(uct_xns_segment_t *segment,
                           const uct_xns_settings_t *settings,
                           xns_error_t *error);

/** Reserve more of the pool, if that pays and fits. Returns its size. */
size_t uct_xns_segment_grow_pool(const uct_xns_segment_t *segment);

/** Whether so many processes could all start and connect in a directory. */
int uct_xns_segment_check(const char *path, unsigned processes,
                          xns_error_t *error);

/** Append to the error of a failed start what would mend it. */
void uct_xns_segment_add_cure(xns_error_t *error);

void uct_xns_segment_destroy(uct_xns_segment_t *segment);

/** Whether a cleaner has taken the name of either file. */
static inline bool uct_xns_segment_is_removed(const uct_xns_segment_t *segment)
{
    return xns_file_is_removed(&segment->file) ||
           xns_file_is_removed(&segment->fifo);
}

static inline size_t uct_xns_link_offset(unsigned slot)
{
    return offsetof(uct_xns_shm_t, links) + (slot * sizeof(uct_xns_link_t));
}

#endif
