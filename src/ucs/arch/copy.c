/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "copy.h"
#include "cpu.h"

/* Of each side of a duplex copy: few enough for the CPU to run both at once */
#define XNS_COPY_TURN 512

const xns_copy_kernel_t *const xns_copy_kernels[] = {
#if defined(__x86_64__)
        &xns_copy_avx2, &xns_copy_sse2,
#elif defined(__aarch64__)
        &xns_copy_neon,
#endif
        &xns_copy_generic, NULL};

static const xns_copy_kernel_t *xns_copy_kernel = &xns_copy_generic;

void xns_copy_init(void)
{
    for (const xns_copy_kernel_t *const *kernel = xns_copy_kernels;
         *kernel != NULL; ++kernel) {
        if (((*kernel)->is_supported == NULL) || (*kernel)->is_supported()) {
            xns_copy_kernel = *kernel;
            return;
        }
    }
}

/* The bytes before the first whole block */
static size_t xns_copy_head(const void *dst, size_t length)
{
    return xns_min(-(uintptr_t)dst % XNS_COPY_BLOCK, length);
}

void xns_copy_with(xns_copy_blocks_t blocks, void *dst, const void *src,
                   size_t length)
{
    size_t head  = xns_copy_head(dst, length);
    size_t count = (length - head) / XNS_COPY_BLOCK;
    size_t done  = head + (count * XNS_COPY_BLOCK);

    memcpy(dst, src, head);
    blocks((char *)dst + head, (const char *)src + head, count);
    memcpy((char *)dst + done, (const char *)src + done, length - done);
}

void xns_copy_unfenced(void *dst, const void *src, size_t length)
{
    xns_copy_with(xns_copy_kernel->streaming, dst, src, length);
}

void xns_copy_large(void *dst, const void *src, size_t length, bool streaming)
{
    if (streaming) {
        xns_copy_unfenced(dst, src, length);
        xns_streaming_fence();
    } else {
        xns_copy_with(xns_copy_kernel->cached, dst, src, length);
    }
}

void xns_copy_duplex(char *out, const char *out_src, char *in,
                     const char *in_src, size_t length)
{
    const xns_copy_kernel_t kernel = *xns_copy_kernel;
    size_t out_done                = xns_copy_head(out, length);
    size_t in_done                 = xns_copy_head(in, length);

    memcpy(out, out_src, out_done);
    memcpy(in, in_src, in_done);
    for (; xns_max(out_done, in_done) + XNS_COPY_TURN <= length;
         out_done += XNS_COPY_TURN, in_done += XNS_COPY_TURN) {
        kernel.streaming(out + out_done, out_src + out_done,
                         XNS_COPY_TURN / XNS_COPY_BLOCK);
        kernel.cached(in + in_done, in_src + in_done,
                      XNS_COPY_TURN / XNS_COPY_BLOCK);
    }

    xns_copy_unfenced(out + out_done, out_src + out_done, length - out_done);
    xns_copy(in + in_done, in_src + in_done, length - in_done);
}
