/* SPDX-License-Identifier: BSD-3-Clause */

/* The swap of a copy kernel, in vectors of XNS_SWAP_VECTOR bytes. */

#ifndef XNS_COPY_SWAP_H_
#define XNS_COPY_SWAP_H_

#include "copy.h"

/* Parts that run side by side keep more misses in flight. With three, those of
 * a power of two fall into different sets of the cache. */
#define XNS_SWAP_PARTS 3
#define XNS_SWAP_TURN  (4ul * XNS_SWAP_VECTOR)

typedef char xns_vector_t
        __attribute__((vector_size(XNS_SWAP_VECTOR), aligned(1), may_alias));

/* All loads come first, and the stores keep their order: a load behind a store
 * to the same offset in another page would wait for it. */
static inline __attribute__((always_inline)) void
xns_swap_turn(char *in, char *shared, const char *out, size_t length)
{
    const size_t count = length / sizeof(xns_vector_t);
    xns_vector_t coming[XNS_SWAP_TURN / sizeof(xns_vector_t)];
    xns_vector_t going[XNS_SWAP_TURN / sizeof(xns_vector_t)];

#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) {
        coming[i] = ((const xns_vector_t *)shared)[i];
        going[i]  = ((const xns_vector_t *)out)[i];
    }

#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) {
        ((volatile xns_vector_t *)in)[i] = coming[i];
    }

#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) {
        ((volatile xns_vector_t *)shared)[i] = going[i];
    }
}

static inline __attribute__((always_inline)) void
xns_swap_blocks(char *in, char *shared, const char *out, size_t count)
{
    size_t length = count * XNS_COPY_BLOCK;
    size_t part   = length / XNS_SWAP_PARTS / XNS_SWAP_TURN * XNS_SWAP_TURN;

    for (size_t i = 0; i < part; i += XNS_SWAP_TURN) {
#pragma GCC unroll 8
        for (size_t j = 0; j < XNS_SWAP_PARTS; ++j) {
            size_t at = i + (j * part);

            xns_swap_turn(in + at, shared + at, out + at, XNS_SWAP_TURN);
        }
    }

    for (size_t at = XNS_SWAP_PARTS * part; at < length; at += XNS_COPY_BLOCK) {
        xns_swap_turn(in + at, shared + at, out + at, XNS_COPY_BLOCK);
    }
}

#endif
