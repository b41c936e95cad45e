/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "fs.h"

#include <linux/magic.h>

xns_fs_kind_t xns_fs_kind(uint32_t magic)
{
    switch (magic) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
        return XNS_FS_MEMORY;
    case NFS_SUPER_MAGIC:
    case V9FS_MAGIC:
    case AFS_SUPER_MAGIC:
    case 0x00c36400: /* Ceph */
    case 0xff534d42: /* CIFS */
    case 0xfe534d42: /* SMB2 */
    case 0x65735546: /* FUSE */
    case 0x0bd00bd0: /* Lustre */
    case 0x47504653: /* GPFS */
    case 0x19830326: /* BeeGFS */
    case 0xaad7aaea: /* PanFS */
        return XNS_FS_NETWORK;
    default:
        return XNS_FS_DISK;
    }
}
