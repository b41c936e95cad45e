/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "query.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define XNS_QUERY_FILE_MAX    (4u << 20)
#define XNS_QUERY_LIBRARY_MAX (4u << 20) /* Constants precede debug data */

/* The kernel walks the page tables of every mapping that it lists. */
#define XNS_QUERY_NUMA_MAX 4000

static int xns_query_identity(const xns_proc_t *proc, const char *dir,
                              FILE *reply)
{
    char packed[XNS_PACKED_MAX];
    xns_identity_t *identity;
    int ret = xns_identity_take(proc->pid, dir, &identity);

    if (ret < 0) {
        fputs(xns_last_error(), reply);
        return -ret;
    }

    fwrite(packed, 1, xns_identity_pack(identity, packed, sizeof(packed)),
           reply);
    xns_identity_free(identity);
    return 0;
}

static int xns_query_copy(int fd, size_t limit, FILE *reply)
{
    size_t length;
    char *data = xns_read_and_close(fd, limit, &length);

    if (data == NULL) {
        return errno;
    }

    fwrite(data, 1, length, reply);
    free(data);
    return 0;
}

static int xns_query_proc(const xns_proc_t *proc, const char *name,
                          size_t limit, FILE *reply)
{
    return xns_query_copy(openat(proc->fd, name, O_RDONLY | O_CLOEXEC), limit,
                          reply);
}

static int xns_query_open(const xns_proc_t *proc, const char *path)
{
    return xns_proc_open_path(proc, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

static int xns_query_list(const xns_proc_t *proc, const char *path, FILE *reply)
{
    int fd   = xns_proc_open_path(proc, path, O_RDONLY | O_DIRECTORY);
    DIR *dir = (fd < 0) ? NULL : fdopendir(fd);
    struct dirent *entry;

    if (dir == NULL) {
        return errno;
    }

    while ((entry = readdir(dir)) != NULL) {
        if (entry->d_name[0] != '.') {
            fprintf(reply, "%s\n", entry->d_name);
        }
    }

    closedir(dir);
    return 0;
}

static int xns_query_node(const xns_proc_t *proc, const char *path)
{
    int fd = xns_proc_open_path(proc, path, O_PATH);
    struct stat st;
    int ret;

    if (fd < 0) {
        return errno;
    }

    ret = ((xns_fstat(fd, &st) == 0) && S_ISCHR(st.st_mode)) ? 0 : ENODEV;
    close(fd);
    return ret;
}

/* The version ends in a NUL, and must not be the tail of a longer number. */
const char *xns_find_release(const char *data, size_t length)
{
    const char *end = data + length;
    const char *start, *p;
    int dots;

    for (start = data; (start = memmem(start, end - start, "1.", 2)) != NULL;
         ++start) {
        dots = 0;
        for (p = start; (p < end) && (isdigit((uint8_t)*p) || (*p == '.'));
             ++p) {
            dots += *p == '.';
        }

        if ((p < end) && (*p == '\0') && (dots == 2) && (p[-1] != '.') &&
            (start[2] != '.') &&
            ((start == data) || (start[-1] == '\0') ||
             (strchr("0123456789._-", start[-1]) == NULL))) {
            return start;
        }
    }

    return NULL;
}

/* Search the file: loading it would run code from someone's container. */
static int xns_query_release(const xns_proc_t *proc, const char *path,
                             FILE *reply)
{
    size_t length;
    char *data = xns_read_and_close(xns_query_open(proc, path),
                                    XNS_QUERY_LIBRARY_MAX, &length);
    const char *release;

    if (data == NULL) {
        return errno;
    }

    release = xns_find_release(data, length);
    if (release != NULL) {
        fputs(release, reply);
    }

    free(data);
    return (release != NULL) ? 0 : ENODATA;
}

int xns_query_answer(const xns_proc_t *proc, xns_query_t query,
                     const char *argument, FILE *reply)
{
    switch (query) {
    case XNS_ASK_IDENTITY:
        return xns_query_identity(proc, argument, reply);
    case XNS_ASK_PROC:
        return xns_query_proc(proc, argument, XNS_QUERY_FILE_MAX, reply);
    case XNS_ASK_NUMA_MAPS:
        return xns_query_proc(proc, "numa_maps", XNS_QUERY_NUMA_MAX, reply);
    case XNS_ASK_FILE:
        return xns_query_copy(xns_query_open(proc, argument),
                              XNS_QUERY_FILE_MAX, reply);
    case XNS_ASK_LIST:
        return xns_query_list(proc, argument, reply);
    case XNS_ASK_NODE:
        return xns_query_node(proc, argument);
    case XNS_ASK_RELEASE:
        return xns_query_release(proc, argument, reply);
    case XNS_ASK_LIBRARIES:
        return xns_query_proc(proc, "maps", XNS_QUERY_FILE_MAX, reply);
    default:
        return ENOSYS;
    }
}

void xns_line_write(FILE *stream, const char *tag, int number, const void *data,
                    size_t length)
{
    fprintf(stream, "\n%s %d ", tag, number);
    for (size_t i = 0; i < length; ++i) {
        fprintf(stream, "%02x", ((const uint8_t *)data)[i]);
    }

    fputc('\n', stream);
    fflush(stream);
}

ssize_t xns_line_parse(char *line, const char *tag, int *number_p)
{
    const char *field = xns_text_field(line, tag);
    ssize_t length    = 0;
    uint64_t number;

    if ((xns_text_numbers(field, 10, &number, 1) != 1) || (number > INT_MAX)) {
        return -1;
    }

    field += strspn(field, "0123456789");
    field += strspn(field, " ");
    for (; isxdigit((uint8_t)field[0]) && isxdigit((uint8_t)field[1]);
         field += 2) {
        line[length++] = strtoul((char[]){field[0], field[1], '\0'}, NULL, 16);
    }

    line[length] = '\0';
    *number_p    = number;
    return length;
}
