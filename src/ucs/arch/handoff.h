/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Copies into memory that another core reads next.
 *
 * Cached stores win when the two cores share a cache. When they do not, each
 * line must first be taken back from the reader, and streaming stores are
 * several times faster. A virtual machine's cores move without notice, so the
 * choice is made from timing, and made again as the copies go on.
 */

#ifndef XNS_HANDOFF_H_
#define XNS_HANDOFF_H_

#include "copy.h"

/* Shorter copies do not repay the fence that follows streaming stores. */
#define XNS_HANDOFF_MIN 2048

/* A copy has a fixed cost too, so only like sizes compare: from 2, 4,
 * 8 KB... */
#define XNS_HANDOFF_CLASSES 4

typedef struct {
    float ns_per_byte[2]; /* Of cached and of streaming stores */
    uint32_t count;
    bool streaming;
} xns_handoff_class_t;

/** What is known of one reader. All zeroes to start with. */
typedef struct {
    xns_handoff_class_t classes[XNS_HANDOFF_CLASSES];
} xns_handoff_t;

void xns_handoff_copy_large(xns_handoff_t *handoff, void *dst, const void *src,
                            size_t length);

static inline void xns_handoff_copy(xns_handoff_t *handoff, void *dst,
                                    const void *src, size_t length)
{
    if (length < XNS_HANDOFF_MIN) {
        xns_copy(dst, src, length);
    } else {
        xns_handoff_copy_large(handoff, dst, src, length);
    }
}

/** Whether the caller may store about @a length bytes itself, in that way. */
bool xns_handoff_may_bypass(xns_handoff_t *handoff, size_t length,
                            bool streaming);

/** Account for one timed copy, and choose again. */
void xns_handoff_record(xns_handoff_class_t *sizes, bool streaming,
                        float ns_per_byte);

#endif
