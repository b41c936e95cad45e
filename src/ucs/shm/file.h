/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Files in the shared directory, and the locks that show who is alive.
 *
 * The creator holds an OFD lock on byte 0, which crosses every namespace,
 * survives SIGSTOP and is dropped by SIGKILL. A lock lasts as long as any
 * descriptor or mapping of its open file, so a locked descriptor is never
 * mapped, and a forked child closes all of them.
 */

#ifndef XNS_FILE_H_
#define XNS_FILE_H_

#include "dir.h"
#include "ucs/sys/random.h"
#include "unhooked.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/queue.h>
#include <sys/uio.h>

#define XNS_LOCK_OWNER 0

typedef struct xns_file {
    int fd; /* -1 in a forked child */
    uint64_t id;
    xns_file_kind_t kind;
    const xns_dir_t *created_in; /* NULL for a peer's file */
    struct iovec parent_only;    /* A mapping that a forked child gets blank */
    LIST_ENTRY(xns_file) link;
} xns_file_t;

/**
 * Create and lock an empty file. It is removed by xns_file_close() or at exit.
 * -EAGAIN means that the name was taken or swept: try another id. -EIDRM means
 * that the directory has been removed for good.
 */
int xns_file_create(const xns_dir_t *dir, uint64_t id, xns_file_kind_t kind,
                    xns_file_t *file, xns_error_t *error);

/** Open a peer's file, if it is of the right type and its owner is trusted. */
int xns_file_open(const xns_dir_t *dir, uint64_t id, xns_file_kind_t kind,
                  xns_file_t *file, xns_error_t *error);

/** Treat a descriptor that was opened otherwise as the two above do theirs. */
void xns_file_track(xns_file_t *file);

void xns_file_close(xns_file_t *file);

/** Give a new file its length, as a hole. */
int xns_file_resize(const xns_file_t *file, size_t length);

/**
 * Back a range with memory, so that touching it cannot raise SIGBUS. -ERANGE
 * means that the file is too short.
 */
int xns_file_reserve(const xns_file_t *file, size_t offset, size_t length);

/** Give the memory of a range back, leaving zeroes, if the file system can. */
bool xns_file_release(const xns_file_t *file, size_t offset, size_t length);

/**
 * Map a range of a file in @a dir, unless the file is too short. Undo it with
 * xns_munmap_unhooked().
 */
int xns_file_map(const xns_dir_t *dir, const xns_file_t *file, size_t offset,
                 size_t length, void **address_p, xns_error_t *error);

/** Try to set F_RDLCK, F_WRLCK or F_UNLCK on one byte. */
bool xns_file_lock(const xns_file_t *file, off_t byte, short type);

/** Whether someone else holds a byte. When in doubt, yes. */
bool xns_file_is_locked(const xns_file_t *file, off_t byte);

/** Whether an open file has lost its name. */
bool xns_file_is_removed(const xns_file_t *file);

/** Whether the file was opened by an ancestor of this process. */
static inline bool xns_file_is_inherited(const xns_file_t *file)
{
    return file->fd < 0;
}

#endif
