/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * mmap() and its relatives for memory that UCX cannot have registered.
 *
 * UCX hooks them. Its hooks take locks that a forked child inherits, and
 * on 1.14 to 1.16 they race with the worker's lookups when another thread runs
 * them.
 */

#ifndef XNS_UNHOOKED_H_
#define XNS_UNHOOKED_H_

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/** For reading and writing. */
static inline void *xns_mmap_unhooked(void *address, size_t length, int flags,
                                      int fd, off_t offset)
{
    return (void *)syscall(SYS_mmap, address, length, PROT_READ | PROT_WRITE,
                           flags, fd, offset);
}

static inline void xns_munmap_unhooked(void *address, size_t length)
{
    syscall(SYS_munmap, address, length);
}

/** Map a range's pages for writing, in one call. Linux has that since 5.14. */
static inline void xns_populate_unhooked(void *address, size_t length)
{
    const int populate_write = 23;

    syscall(SYS_madvise, address, length, populate_write);
}

#endif
