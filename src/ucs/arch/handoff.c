/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "cpu.h"
#include "handoff.h"

/* Time one copy in so many, and try the other kind of store in fewer still. */
#define XNS_HANDOFF_TIME_PERIOD  32
#define XNS_HANDOFF_PROBE_PERIOD 256

/* Only so much of it, as the other kind may be slow. */
#define XNS_HANDOFF_SAMPLE (32 * 1024)

/* Streaming also sends the reader to memory, which our timing does not see. */
#define XNS_HANDOFF_STREAMING_HANDICAP 1.3f

static xns_handoff_class_t *xns_handoff_class(xns_handoff_t *handoff,
                                              size_t length)
{
    unsigned log2 = 63 - __builtin_clzl(length / XNS_HANDOFF_MIN);

    return &handoff->classes[xns_min(log2, XNS_HANDOFF_CLASSES - 1)];
}

void xns_handoff_record(xns_handoff_class_t *sizes, bool streaming,
                        float ns_per_byte)
{
    float *cost = sizes->ns_per_byte;

    /* An interrupt or a page fault can only slow a copy down: believe a fast
     * sample at once, and slow ones by degrees. */
    cost[streaming] = (cost[streaming] == 0)
                              ? ns_per_byte
                              : xns_min(ns_per_byte, cost[streaming] * 1.5f);

    sizes->streaming =
            (cost[true] > 0) &&
            (cost[true] * XNS_HANDOFF_STREAMING_HANDICAP < cost[false]);
}

bool xns_handoff_may_bypass(xns_handoff_t *handoff, size_t length,
                            bool streaming)
{
    xns_handoff_class_t *sizes;

    if (length < XNS_HANDOFF_MIN) {
        return false;
    }

    sizes = xns_handoff_class(handoff, length);
    if ((sizes->streaming != streaming) ||
        ((sizes->count + 1) % XNS_HANDOFF_TIME_PERIOD == 0)) {
        return false;
    }

    ++sizes->count;
    return true;
}

void xns_handoff_copy_large(xns_handoff_t *handoff, void *dst, const void *src,
                            size_t length)
{
    xns_handoff_class_t *sizes = xns_handoff_class(handoff, length);
    bool streaming             = sizes->streaming;
    size_t sample              = xns_min(length, XNS_HANDOFF_SAMPLE);
    uint64_t start;

    if (++sizes->count % XNS_HANDOFF_TIME_PERIOD != 0) {
        xns_copy_large(dst, src, length, streaming);
        return;
    }

    if (sizes->count % XNS_HANDOFF_PROBE_PERIOD ==
        2 * XNS_HANDOFF_TIME_PERIOD) {
        streaming = !streaming;
    }

    /* The fences keep others' stores out of the time, and our last ones in. */
    xns_full_fence();
    start = xns_time_ns();
    xns_copy_large(dst, src, sample, streaming);
    xns_full_fence();
    xns_handoff_record(sizes, streaming,
                       (float)(xns_time_ns() - start) / (float)sample);
    xns_copy_to((char *)dst + sample, (const char *)src + sample,
                length - sample, sizes->streaming);
}
