/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_IDENTITY_H_
#define XNS_IDENTITY_H_

#include <stdint.h>
#include <sys/types.h>

#define XNS_BOOT_ID_SIZE 16

typedef enum {
    XNS_NS_USER,
    XNS_NS_PID,
    XNS_NS_IPC,
    XNS_NS_MOUNT,
    XNS_NS_NET,
    XNS_NS_UTS,
    XNS_NS_CGROUP,
    XNS_NS_LAST
} xns_ns_type_t;

/** The inode number of a namespace of @a pid (0: self), or 0 if unreadable. */
uint64_t xns_ns_inode(pid_t pid, xns_ns_type_t type);

/** The name of a namespace in /proc/PID/ns. */
const char *xns_ns_name(xns_ns_type_t type);

/** Read the kernel's boot id. Returns 0 or -errno, and then all zeroes. */
int xns_boot_id_read(uint8_t boot_id[XNS_BOOT_ID_SIZE]);

#endif
