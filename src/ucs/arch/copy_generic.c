/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#define XNS_SWAP_VECTOR 16
#include "copy_swap.h"

static void xns_generic_cached(char *dst, const char *src, size_t count)
{
    memcpy(dst, src, count * XNS_COPY_BLOCK);
}

void xns_generic_swap(char *in, char *shared, const char *out, size_t count)
{
    xns_swap_blocks(in, shared, out, count);
}

/* C has no store that passes the caches by. */
const xns_copy_kernel_t xns_copy_generic = {.name      = "generic",
                                            .cached    = xns_generic_cached,
                                            .streaming = xns_generic_cached,
                                            .swap      = xns_generic_swap};
