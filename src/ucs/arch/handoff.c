/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "copy.h"
#include "cpu.h"
#include "handoff.h"

/* Shorter copies are too quick to time. */
#define XNS_HANDOFF_MIN 4096

/* Time one copy in so many, and try the other kind of store in fewer still. */
#define XNS_HANDOFF_TIME_PERIOD  8
#define XNS_HANDOFF_PROBE_PERIOD 128

/* Streaming also sends the reader to memory, which our timing does not see. */
#define XNS_HANDOFF_STREAMING_HANDICAP 1.5f

void xns_handoff_record(xns_handoff_t *handoff, bool streaming,
                        float ns_per_byte)
{
    float *cost = handoff->ns_per_byte;

    /* An interrupt or a page fault can only slow a copy down: believe a fast
     * sample at once, and slow ones by degrees. */
    cost[streaming] = (cost[streaming] == 0)
                              ? ns_per_byte
                              : xns_min(ns_per_byte, cost[streaming] * 1.25f);

    handoff->streaming =
            (cost[true] > 0) &&
            (cost[true] * XNS_HANDOFF_STREAMING_HANDICAP < cost[false]);
}

void xns_handoff_copy(xns_handoff_t *handoff, void *dst, const void *src,
                      size_t length)
{
    bool streaming = handoff->streaming;
    uint64_t start;

    if (length < XNS_HANDOFF_MIN) {
        xns_copy(dst, src, length);
        return;
    }

    if (++handoff->count % XNS_HANDOFF_TIME_PERIOD != 0) {
        xns_copy_large(dst, src, length, streaming);
        return;
    }

    if (handoff->count % XNS_HANDOFF_PROBE_PERIOD ==
        2 * XNS_HANDOFF_TIME_PERIOD) {
        streaming = !streaming;
    }

    start = xns_time_ns();
    xns_copy_large(dst, src, length, streaming);
    xns_handoff_record(handoff, streaming,
                       (float)(xns_time_ns() - start) / (float)length);
}
