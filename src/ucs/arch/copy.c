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

void xns_copy_with(xns_copy_blocks_t blocks, void *dst, const void *src,
                   size_t length)
{
    size_t head  = xns_min(-(uintptr_t)dst % XNS_COPY_BLOCK, length);
    size_t count = (length - head) / XNS_COPY_BLOCK;
    size_t done  = head + (count * XNS_COPY_BLOCK);

    memcpy(dst, src, head);
    blocks((char *)dst + head, (const char *)src + head, count);
    memcpy((char *)dst + done, (const char *)src + done, length - done);
}

void xns_copy_large(void *dst, const void *src, size_t length, bool streaming)
{
    xns_copy_with(streaming ? xns_copy_kernel->streaming
                            : xns_copy_kernel->cached,
                  dst, src, length);
}
