/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "copy.h"

static void xns_generic_cached(char *dst, const char *src, size_t count)
{
    memcpy(dst, src, count * XNS_COPY_BLOCK);
}

/* C has no store that passes the caches by. */
const xns_copy_kernel_t xns_copy_generic = {.name      = "generic",
                                            .cached    = xns_generic_cached,
                                            .streaming = xns_generic_cached};
