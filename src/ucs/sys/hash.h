/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_HASH_H_
#define XNS_HASH_H_

#include <stddef.h>
#include <stdint.h>

/** FNV-1a. NULL is the empty text. */
static inline uint32_t xns_hash_text(const char *text)
{
    uint32_t hash = 2166136261u;

    for (; (text != NULL) && (*text != '\0'); ++text) {
        hash = (hash ^ (unsigned char)*text) * 16777619u;
    }

    return hash;
}

#endif
