/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "copy.h"
#include "cpu.h"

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

void xns_copy_swap(char *in, size_t in_length, char *shared, const char *out,
                   size_t out_length)
{
    const xns_swap_blocks_t swap = xns_copy_kernel->swap;
    size_t count = xns_min(in_length, out_length) / XNS_COPY_BLOCK;
    size_t both  = count * XNS_COPY_BLOCK;
    size_t done;

    swap(in, shared, out, count);

    if (in_length > both) {
        count = (in_length - both) / XNS_COPY_BLOCK;
        done  = both + (count * XNS_COPY_BLOCK);
        swap(in + both, shared + both, NULL, count);
        memcpy(in + done, shared + done, in_length - done);
    }

    if (out_length > both) {
        count = (out_length - both) / XNS_COPY_BLOCK;
        done  = both + (count * XNS_COPY_BLOCK);
        swap(NULL, shared + both, out + both, count);
        memcpy(shared + done, out + done, out_length - done);
    }
}
