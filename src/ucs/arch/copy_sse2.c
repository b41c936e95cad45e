/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "copy.h"

#include <emmintrin.h>

#define XNS_SSE2_PER_BLOCK (XNS_COPY_BLOCK / sizeof(__m128i))

static void xns_sse2_cached(char *dst, const char *src, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count * XNS_SSE2_PER_BLOCK; ++i) {
        _mm_store_si128((__m128i *)dst + i,
                        _mm_loadu_si128((const __m128i_u *)src + i));
    }
}

static void xns_sse2_streaming(char *dst, const char *src, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count * XNS_SSE2_PER_BLOCK; ++i) {
        _mm_stream_si128((__m128i *)dst + i,
                         _mm_loadu_si128((const __m128i_u *)src + i));
    }
}

const xns_copy_kernel_t xns_copy_sse2 = {.name      = "sse2",
                                         .cached    = xns_sse2_cached,
                                         .streaming = xns_sse2_streaming,
                                         .swap      = xns_generic_swap};
