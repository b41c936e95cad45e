/* SPDX-License-Identifier: BSD-3-Clause */

/* Taking an identity. What the caller may not read stays zero: unknown. */

#include "config.h"
#include "compat.h"

#include "access.h"
#include "creds.h"
#include "fs.h"
#include "proc.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

/* Returns @a absent if the kernel has no such setting, or else @a unread. */
static uint64_t xns_read_sysctl(const char *path, uint64_t absent,
                                uint64_t unread)
{
    char *text = xns_read_and_close(open(path, O_RDONLY | O_CLOEXEC), 32, NULL);
    uint64_t value = ((text == NULL) && (errno == ENOENT)) ? absent : unread;

    xns_text_numbers(text, 10, &value, 1);
    free(text);
    return value;
}

/* A runtime may have mounted another boot id over the kernel's. */
static void xns_take_boot_id(const xns_proc_t *proc, xns_identity_t *identity)
{
    char *text = xns_proc_read(proc, "root" XNS_BOOT_ID_PATH);
    uint8_t bytes[XNS_BOOT_ID_SIZE];

    if ((text == NULL) || !xns_boot_id_parse(text, bytes)) {
        xns_boot_id_read(bytes);
    }

    memcpy(identity->boot_id, bytes, sizeof(bytes));
    identity->boot_id[0] = be64toh(identity->boot_id[0]);
    identity->boot_id[1] = be64toh(identity->boot_id[1]);
    free(text);
}

/* Closes @a fd, which is a user namespace or negative. */
static void xns_take_lineage(int fd, xns_lineage_t *lineage)
{
    struct stat st;
    uid_t owner = 0; /* Valgrind does not know the ioctl that sets it */
    int parent;

    for (lineage->count = 0; fd >= 0; close(fd), fd = parent) {
        parent = -1;
        if ((lineage->count < XNS_MAX_LINEAGE) && (xns_fstat(fd, &st) == 0) &&
            (ioctl(fd, NS_GET_OWNER_UID, &owner) == 0)) {
            lineage->levels[lineage->count].inode   = st.st_ino;
            lineage->levels[lineage->count++].owner = owner;
            parent                                  = ioctl(fd, NS_GET_PARENT);
        }
    }
}

static xns_answer_t xns_take_ipc_override(const xns_proc_t *proc,
                                          const xns_identity_t *identity)
{
    int ipc_fd = openat(proc->fd, "ns/ipc", O_RDONLY | O_CLOEXEC);
    xns_answer_t answer;
    xns_lineage_t lineage;
    int user_fd;

    if (ipc_fd < 0) {
        return XNS_UNKNOWN;
    }

    user_fd = ioctl(ipc_fd, NS_GET_USERNS);
    if (user_fd >= 0) {
        xns_take_lineage(user_fd, &lineage);
        answer = xns_is_capable(identity, CAP_IPC_OWNER, identity, &lineage);
    } else {
        /* What is out of our reach is out of reach of those below us. */
        answer = (errno == EPERM) ? XNS_NO : XNS_UNKNOWN;
    }

    close(ipc_fd);
    return answer;
}

static void xns_take_namespaces(const xns_proc_t *proc,
                                xns_identity_t *identity)
{
    static const char *const map_names[] = {"uid_map", "gid_map"};
    char name[32];
    struct stat st;
    char *text;

    for (int type = 0; type < XNS_NS_LAST; ++type) {
        snprintf(name, sizeof(name), "ns/%s", xns_ns_name(type));
        if (xns_fstatat(proc->fd, name, &st, 0) == 0) {
            identity->ns[type] = st.st_ino;
        }
    }

    for (int kind = 0; kind < XNS_ID_KIND_LAST; ++kind) {
        text = xns_proc_read(proc, map_names[kind]);
        if (text != NULL) {
            xns_parse_id_map(text, &identity->maps[kind]);
            free(text);
        }
    }

    identity->viewer = xns_ns_inode(0, XNS_NS_USER);
    xns_take_lineage(openat(proc->fd, "ns/user", O_RDONLY | O_CLOEXEC),
                     &identity->lineage);
    identity->ipc_override = xns_take_ipc_override(proc, identity);
}

/*
 * The files of a process that is not dumpable go to root: the root of the user
 * namespace of its last exec(), or failing that the machine's. That shows only
 * if the process is not such a root itself.
 */
static xns_answer_t xns_infer_dumpable(const xns_identity_t *identity)
{
    uint64_t uid    = identity->creds.ids[XNS_UID][XNS_ID_EFFECTIVE];
    uint64_t gid    = identity->creds.ids[XNS_GID][XNS_ID_EFFECTIVE];
    uint64_t inside = xns_id_inside(identity, XNS_UID, uid);
    struct stat machine;

    if ((identity->proc_owner[XNS_UID] != uid) ||
        (identity->proc_owner[XNS_GID] != gid)) {
        return XNS_NO;
    }

    return ((uid == 0) || (inside == 0) || (inside == XNS_ID_UNKNOWN) ||
            (identity->lineage.count > 2) ||
            (xns_fstatat(AT_FDCWD, "/proc", &machine, 0) < 0) ||
            (machine.st_uid == uid))
                   ? XNS_UNKNOWN
                   : XNS_YES;
}

static bool xns_has_hidepid(const xns_proc_t *proc)
{
    int fd       = openat(proc->fd, "mounts", O_RDONLY | O_CLOEXEC);
    FILE *mounts = (fd < 0) ? NULL : fdopen(fd, "r");
    bool hidepid = false;
    struct mntent entry;
    char strings[1024];

    if (mounts == NULL) {
        if (fd >= 0) {
            close(fd);
        }
        return false;
    }

    /* The kernel lists the option only when it is on. The last mount wins. */
    while (getmntent_r(mounts, &entry, strings, sizeof(strings)) != NULL) {
        if (strcmp(entry.mnt_dir, "/proc") == 0) {
            hidepid = hasmntopt(&entry, "hidepid") != NULL;
        }
    }

    fclose(mounts);
    return hidepid;
}

/* Its /proc is its own if the entry under its pid is in its PID namespace, and
 * has no pid in any other. */
static void xns_take_procfs(const xns_proc_t *proc, xns_identity_t *identity)
{
    xns_procfs_view_t *procfs = &identity->procfs;
    uint64_t pids[2];
    char path[64];
    struct stat st;
    char *status;

    procfs->hidepid = xns_has_hidepid(proc);
    if (xns_fstatat(proc->fd, "root/proc", &st, 0) < 0) {
        return;
    }

    procfs->device = st.st_dev;
    snprintf(path, sizeof(path), "root/proc/%" PRIu64 "/ns/pid", identity->pid);
    if ((xns_fstatat(proc->fd, path, &st, 0) < 0) ||
        (st.st_ino != identity->ns[XNS_NS_PID])) {
        procfs->is_own = XNS_NO;
        return;
    }

    snprintf(path, sizeof(path), "root/proc/%" PRIu64 "/status", identity->pid);
    status = xns_proc_read(proc, path);
    procfs->is_own =
            xns_known(xns_text_numbers(xns_text_field(status, "NStgid:"), 10,
                                       pids, 2) == 1);
    free(status);
}

static xns_answer_t xns_may_use_dir(const xns_proc_t *proc,
                                    const xns_identity_t *identity,
                                    const char *path, int wanted)
{
    int fd              = xns_proc_open_path(proc, path, O_PATH);
    xns_answer_t answer = XNS_UNKNOWN;
    struct stat st;

    if (fd < 0) {
        return XNS_UNKNOWN;
    }

    if (xns_fstat(fd, &st) == 0) {
        answer = xns_is_permitted(identity, wanted, identity,
                                  (uint64_t[]){st.st_uid, st.st_gid},
                                  st.st_mode);
    }

    close(fd);
    return answer;
}

/* We got there by our own rights, which may be greater than its. */
static xns_answer_t xns_may_reach_dir(const xns_proc_t *proc,
                                      const xns_identity_t *identity,
                                      const char *path)
{
    xns_answer_t answer = XNS_YES;
    char parent[PATH_MAX];

    for (const char *slash                          = strchr(path, '/');
         (proc->pid != 0) && (slash != NULL); slash = strchr(slash + 1, '/')) {
        snprintf(parent, sizeof(parent), "%.*s/", (int)(slash - path), path);
        answer = xns_and(answer, xns_may_use_dir(proc, identity, parent, X_OK));
    }

    return answer;
}

static bool xns_take_dir_attributes(int fd, xns_dir_view_t *view)
{
    struct statfs fs;
    struct stat st;

    if ((xns_fstat(fd, &st) < 0) || (fstatfs(fd, &fs) < 0)) {
        return false;
    }

    view->device         = st.st_dev;
    view->inode          = st.st_ino;
    view->fs_kind        = xns_fs_kind(fs.f_type);
    view->owner[XNS_UID] = st.st_uid;
    view->owner[XNS_GID] = st.st_gid;
    view->mode           = st.st_mode & ALLPERMS;
    view->read_only      = (fs.f_flags & ST_RDONLY) != 0;

    /* A file system with no limit counts no blocks. */
    view->free_bytes = fs.f_blocks ? fs.f_bavail * fs.f_frsize : INT64_MAX;
    return true;
}

static void xns_take_dir(const xns_proc_t *proc, const char *path,
                         xns_identity_t *identity)
{
    int fd               = xns_proc_open_path(proc, path, O_PATH | O_DIRECTORY);
    xns_dir_view_t *view = &identity->dir;
    xns_answer_t reached;

    if (fd < 0) {
        if ((errno == ENOENT) || (errno == ENOTDIR) ||
            ((errno == EACCES) && (proc->pid == 0))) {
            view->found = XNS_NO;
        }
        return;
    }

    if (xns_take_dir_attributes(fd, view)) {
        reached     = xns_may_reach_dir(proc, identity, path);
        view->found = XNS_YES;
        view->may_search =
                xns_and(reached, xns_may_use_dir(proc, identity, path, X_OK));
        view->may_create = xns_and(
                reached, xns_may_use_dir(proc, identity, path, W_OK | X_OK));
    }

    close(fd);
}

static int xns_take_status(const xns_proc_t *proc, xns_identity_t *identity)
{
    /* Each thread has a start time of its own. */
    char *stat_text = xns_proc_read(proc, proc->pid ? "stat" : "../../stat");
    char *status    = xns_proc_read(proc, "status");
    struct stat st;
    int ret = 0;

    if ((status == NULL) && (errno != ESRCH) && (errno != ENOENT)) {
        ret = xns_error_set(xns_thread_error(), errno,
                            "cannot read the status of process %d: %m",
                            proc->pid);
    } else if ((status == NULL) || (stat_text == NULL) ||
               !xns_parse_status(status, identity) ||
               (xns_fstatat(proc->fd, "fd", &st, 0) < 0)) {
        ret = xns_error_set(xns_thread_error(), ESRCH,
                            "process %d has exited, or is a kernel thread",
                            proc->pid);
    } else {
        identity->start_time          = xns_parse_start_time(stat_text);
        identity->proc_owner[XNS_UID] = st.st_uid;
        identity->proc_owner[XNS_GID] = st.st_gid;
    }

    free(status);
    free(stat_text);
    return ret;
}

static int xns_take(pid_t pid, const char *dir, xns_identity_t *identity)
{
    xns_proc_t proc;
    int ret;

    ret = xns_proc_open(pid, &proc, xns_thread_error());
    if (ret < 0) {
        return ret;
    }

    memset(identity, 0, sizeof(*identity));
    ret = xns_take_status(&proc, identity);
    if (ret < 0) {
        goto out;
    }

    identity->overflow[XNS_UID] =
            xns_read_sysctl("/proc/sys/kernel/overflowuid", 65534, 65534);
    identity->overflow[XNS_GID] =
            xns_read_sysctl("/proc/sys/kernel/overflowgid", 65534, 65534);
    identity->yama = xns_read_sysctl("/proc/sys/kernel/yama/ptrace_scope", 0,
                                     XNS_YAMA_UNKNOWN);

    xns_take_boot_id(&proc, identity);
    xns_take_namespaces(&proc, identity);
    xns_take_procfs(&proc, identity);
    identity->creds.dumpable = (pid == 0)
                                       ? xns_known(prctl(PR_GET_DUMPABLE) == 1)
                                       : xns_infer_dumpable(identity);
    if (dir != NULL) {
        xns_take_dir(&proc, dir, identity);
    }

    /* Had it exited meanwhile, its directory would seem to be missing. */
    ret = xns_take_status(&proc, identity);

out:
    xns_proc_close(&proc);
    return ret;
}

int xns_identity_take(pid_t pid, const char *dir, xns_identity_t **identity_p)
{
    xns_identity_t identity;
    int ret = xns_take(pid, (dir != NULL) ? dir : XNS_DIR_DEFAULT, &identity);

    return (ret < 0) ? ret : xns_identity_dup(&identity, identity_p);
}

int xns_identity_changes(const xns_identity_t *identity)
{
    xns_identity_t now;
    int ret = xns_take(0, NULL, &now);

    if (ret < 0) {
        return ret;
    }

    if (xns_same_process(identity, &now) == XNS_NO) {
        ret |= XNS_CHANGED_PROCESS;
    }

    if (memcmp(&identity->creds, &now.creds, sizeof(now.creds)) != 0) {
        ret |= XNS_CHANGED_CREDENTIALS;
    }

    if (memcmp(identity->ns, now.ns, sizeof(now.ns)) != 0) {
        ret |= XNS_CHANGED_NAMESPACES;
    }

    return ret;
}
