/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "proc.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define XNS_PROC_FILE_MAX (4u << 20)

/* From <linux/openat2.h>, which the oldest supported systems lack */
#define XNS_SYS_OPENAT2     437
#define XNS_RESOLVE_IN_ROOT 0x10

int xns_proc_open(pid_t pid, xns_proc_t *proc, xns_error_t *error)
{
    char path[32] = "/proc/thread-self";

    if (pid < 0) {
        return xns_error_set(error, EINVAL, "%d is not a pid", pid);
    } else if (pid > 0) {
        snprintf(path, sizeof(path), "/proc/%d", pid);
    }

    proc->pid = pid;
    proc->fd  = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (proc->fd >= 0) {
        return 0;
    } else if ((errno != ENOENT) && (errno != EPERM)) {
        return xns_error_set(error, errno, "cannot open %s: %m", path);
    } else if (access("/proc/thread-self", F_OK) < 0) {
        return xns_error_set(error, ENOENT,
                             "/proc is not mounted for this PID namespace");
    } else if ((kill(pid, 0) == 0) || (errno == EPERM)) {
        return xns_error_set(error, EACCES,
                             "process %d is hidden: /proc is mounted with "
                             "hidepid, so run as its user",
                             pid);
    }

    return xns_error_set(error, ESRCH,
                         "there is no process %d in this PID namespace", pid);
}

void xns_proc_close(xns_proc_t *proc)
{
    close(proc->fd);
}

static int xns_close_keeping_errno(int fd, int result)
{
    int saved = errno;

    close(fd);
    errno = saved;
    return result;
}

int xns_proc_open_path(const xns_proc_t *proc, const char *path, int flags)
{
    uint64_t how[] = {flags | O_CLOEXEC, 0, XNS_RESOLVE_IN_ROOT};
    bool absolute  = path[0] == '/';
    int base, fd;

    if (proc->pid == 0) {
        return open(path, flags | O_CLOEXEC);
    }

    base = openat(proc->fd, absolute ? "root" : "cwd", O_PATH | O_CLOEXEC);
    if (base < 0) {
        return -1;
    }

    /* Only since Linux 5.6 can absolute links be kept within its root. */
    fd = absolute ? syscall(XNS_SYS_OPENAT2, base, path, how, sizeof(how)) : -1;
    if (!absolute || ((fd < 0) && (errno == ENOSYS))) {
        path += strspn(path, "/");
        fd = openat(base, (*path != '\0') ? path : ".", flags | O_CLOEXEC);
    }

    return xns_close_keeping_errno(base, fd);
}

/* Files in /proc have no size to go by. */
static char *xns_read_all(int fd, size_t limit, size_t *length_p)
{
    size_t length = 0, size = 0;
    char *text = NULL, *larger;
    ssize_t count;

    do {
        if ((length == size) && (size < limit)) {
            size   = MIN(4 * size + 4096, limit);
            larger = realloc(text, size + 1);
            if (larger == NULL) {
                goto err_free;
            }
            text = larger;
        }

        count = read(fd, text + length, size - length);
        if (count < 0) {
            goto err_free;
        }
        length += count;
    } while (count > 0);

    text[length] = '\0';
    *length_p    = length;
    return text;

err_free:
    free(text);
    return NULL;
}

char *xns_read_and_close(int fd, size_t limit, size_t *length_p)
{
    char *text = NULL;
    struct stat st;
    size_t length;

    if (fd < 0) {
        return NULL;
    }

    errno = EINVAL;
    if ((limit > 0) && (xns_fstat(fd, &st) == 0) && S_ISREG(st.st_mode)) {
        text = xns_read_all(fd, limit, length_p ? length_p : &length);
    }

    xns_close_keeping_errno(fd, 0);
    return text;
}

char *xns_proc_read(const xns_proc_t *proc, const char *name)
{
    return xns_read_and_close(
            openat(proc->fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
            XNS_PROC_FILE_MAX, NULL);
}

static const char *xns_text_next_line(const char *text)
{
    text = strchrnul(text, '\n');
    return text + (*text == '\n');
}

const char *xns_text_field(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (; (text != NULL) && (*text != '\0'); text = xns_text_next_line(text)) {
        if (strncmp(text, key, length) == 0) {
            return text + length + strspn(text + length, " \t");
        }
    }

    return NULL;
}

int xns_text_numbers(const char *text, int base, uint64_t *numbers, int max)
{
    int count = 0;
    char *end;

    for (; (text != NULL) && (count < max); text = end, ++count) {
        text += strspn(text, " \t");
        if (!((base == 16) ? isxdigit((unsigned char)*text)
                           : isdigit((unsigned char)*text))) {
            break;
        }
        numbers[count] = strtoull(text, &end, base);
    }

    return count;
}

static bool xns_parse_field(const char *text, const char *key, int base,
                            uint64_t *numbers, int count)
{
    return xns_text_numbers(xns_text_field(text, key), base, numbers, count) ==
           count;
}

bool xns_parse_status(const char *text, xns_identity_t *identity)
{
    const char *groups       = xns_text_field(text, "Groups:");
    xns_credentials_t *creds = &identity->creds;
    uint64_t pids[XNS_MAX_LINEAGE];
    int depth = xns_text_numbers(xns_text_field(text, "NStgid:"), 10, pids,
                                 XNS_MAX_LINEAGE);

    /* Zombies and kernel threads have no memory. */
    if ((depth == 0) || (groups == NULL) ||
        (xns_text_field(text, "VmSize:") == NULL)) {
        return false;
    }

    identity->pid      = pids[depth - 1];
    creds->groups_hash = xns_hash(groups, strcspn(groups, "\n"));
    xns_parse_field(text, "Seccomp:", 10, &identity->seccomp, 1);
    return xns_parse_field(text, "Uid:", 10, creds->ids[XNS_UID],
                           XNS_ID_ROLE_LAST) &&
           xns_parse_field(text, "Gid:", 10, creds->ids[XNS_GID],
                           XNS_ID_ROLE_LAST) &&
           xns_parse_field(text, "CapPrm:", 16, &creds->cap_permitted, 1) &&
           xns_parse_field(text, "CapEff:", 16, &creds->cap_effective, 1);
}

uint64_t xns_parse_start_time(const char *text)
{
    /* Field 2, the program's name, may hold anything. We want field 22. */
    const char *field = strrchr(text, ')');
    uint64_t ticks    = 0;

    for (int i = 2; (i < 22) && (field != NULL); ++i) {
        field = strchr(field + 1, ' ');
    }

    xns_text_numbers(field, 10, &ticks, 1);
    return ticks;
}

void xns_parse_id_map(const char *text, xns_id_map_t *map)
{
    uint64_t numbers[3];

    for (map->count = 0; (map->count < XNS_MAX_EXTENTS) &&
                         (xns_text_numbers(text, 10, numbers, 3) == 3);
         ++map->count) {
        map->extents[map->count].inside  = numbers[0];
        map->extents[map->count].outside = numbers[1];
        map->extents[map->count].length  = numbers[2];
        text                             = xns_text_next_line(text);
    }

    map->complete = *text == '\0';
}
