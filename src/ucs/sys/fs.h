/* SPDX-License-Identifier: BSD-3-Clause */

/* Which file systems can hold shared memory. */

#ifndef XNS_FS_H_
#define XNS_FS_H_

#include <stdint.h>

#define XNS_SHM         "/dev/shm"
#define XNS_DIR_DEFAULT XNS_SHM

typedef enum {
    XNS_FS_MEMORY,
    XNS_FS_DISK,
    XNS_FS_NETWORK /* Mappings or locks may not be coherent: unusable */
} xns_fs_kind_t;

/** By the f_type of statfs(). */
xns_fs_kind_t xns_fs_kind(uint32_t magic);

#endif
