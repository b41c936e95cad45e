/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "identity.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const char *xns_ns_name(xns_ns_type_t type)
{
    static const char *const names[] = {
            [XNS_NS_USER] = "user",    [XNS_NS_PID] = "pid",
            [XNS_NS_IPC] = "ipc",      [XNS_NS_MOUNT] = "mnt",
            [XNS_NS_NET] = "net",      [XNS_NS_UTS] = "uts",
            [XNS_NS_CGROUP] = "cgroup"};

    return names[type];
}

uint64_t xns_ns_inode(pid_t pid, xns_ns_type_t type)
{
    char path[64];
    struct stat st;

    if (pid == 0) {
        snprintf(path, sizeof(path), "/proc/self/ns/%s", xns_ns_name(type));
    } else {
        snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, xns_ns_name(type));
    }

    return (xns_fstatat(AT_FDCWD, path, &st, 0) == 0) ? st.st_ino : 0;
}

int xns_boot_id_read(uint8_t boot_id[XNS_BOOT_ID_SIZE])
{
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    int count  = 0;

    if (file != NULL) {
        while ((count < XNS_BOOT_ID_SIZE) &&
               (fscanf(file, "%2hhx-", &boot_id[count]) == 1)) {
            ++count;
        }
        fclose(file);
        errno = EINVAL;
    }

    if (count < XNS_BOOT_ID_SIZE) {
        memset(boot_id, 0, XNS_BOOT_ID_SIZE);
        return -errno;
    }

    return 0;
}
