/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_FUZZ_H_
#define XNS_FUZZ_H_

#include <glib.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/** The input with a NUL added, in a block that ends there. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return g_strndup((size > 0) ? (const char *)data : "", size);
}

#endif
