/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "copy.h"

#include <arm_neon.h>

static void xns_neon_cached(char *dst, const char *src, size_t count)
{
    for (; count > 0; --count, src += XNS_COPY_BLOCK, dst += XNS_COPY_BLOCK) {
        vst1q_u8_x4((uint8_t *)dst, vld1q_u8_x4((const uint8_t *)src));
    }
}

/* STNP has no intrinsic. */
static void xns_neon_streaming(char *dst, const char *src, size_t count)
{
    for (; count > 0; --count, src += XNS_COPY_BLOCK, dst += XNS_COPY_BLOCK) {
        uint8x16x4_t block = vld1q_u8_x4((const uint8_t *)src);

        __asm__ volatile("stnp %q1, %q2, [%0]\n\t"
                         "stnp %q3, %q4, [%0, #32]"
                         :
                         : "r"(dst), "w"(block.val[0]), "w"(block.val[1]),
                           "w"(block.val[2]), "w"(block.val[3])
                         : "memory");
    }
}

const xns_copy_kernel_t xns_copy_neon = {.name      = "neon",
                                         .cached    = xns_neon_cached,
                                         .streaming = xns_neon_streaming,
                                         .swap      = xns_generic_swap};
