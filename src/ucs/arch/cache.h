/* SPDX-License-Identifier: BSD-3-Clause */

/* The sizes of the CPU's caches. */

#ifndef XNS_CACHE_H_
#define XNS_CACHE_H_

#include <stddef.h>

/** Of one core's L2, in bytes. 512 KB if the kernel does not say. */
size_t xns_cache_l2_size(void);

/** Of one L3, which several cores share. 32 MB if the kernel does not say. */
size_t xns_cache_l3_size(void);

#endif
