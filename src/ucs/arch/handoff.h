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

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** What is known of one reader. All zeroes to start with. */
typedef struct xns_handoff {
    float ns_per_byte[2]; /* Of cached and of streaming stores */
    uint32_t count;
    bool streaming;
} xns_handoff_t;

void xns_handoff_copy(xns_handoff_t *handoff, void *dst, const void *src,
                      size_t length);

/** Account for one timed copy, and choose again. */
void xns_handoff_record(xns_handoff_t *handoff, bool streaming,
                        float ns_per_byte);

#endif
