/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading a process's files in /proc, and the file system as it sees it. */

#ifndef XNS_PROC_H_
#define XNS_PROC_H_

#include "process.h"

typedef struct {
    pid_t pid; /* 0 for the calling thread */
    int fd;    /* Stays with this process, even if the pid is used again */
} xns_proc_t;

int xns_proc_open(pid_t pid, xns_proc_t *proc, xns_error_t *error);

void xns_proc_close(xns_proc_t *proc);

/** open(), from the process's root or working directory, with our rights. */
int xns_proc_open_path(const xns_proc_t *proc, const char *path, int flags);

/**
 * Read up to @a limit bytes of a regular file, and close it. Returns them with
 * a NUL added, for free(); or NULL and errno, also when @a fd is negative.
 */
char *xns_read_and_close(int fd, size_t limit, size_t *length_p);

/** The text of /proc/PID/@a name, for free(); or NULL and errno. */
char *xns_proc_read(const xns_proc_t *proc, const char *name);

/** What follows @a key at the start of a line, or NULL. */
const char *xns_text_field(const char *text, const char *key);

/** Parse up to @a max numbers from one line of @a text, which may be NULL. */
int xns_text_numbers(const char *text, int base, uint64_t *numbers, int max);

/** Parse /proc/PID/status. False if it is not that of a running program. */
bool xns_parse_status(const char *text, xns_identity_t *identity);

/** Parse /proc/PID/stat for the start time; 0 if there is none. */
uint64_t xns_parse_start_time(const char *text);

void xns_parse_id_map(const char *text, xns_id_map_t *map);

#endif
