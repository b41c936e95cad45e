/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "memory.h"

#include "ucs/arch/cpu.h"
#include "uct/host/libucx.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statvfs.h>

/* Each file keeps a descriptor, and the program needs those too. */
#define UCT_XNS_MAX_MEMORY_FILES 256

static unsigned uct_xns_memory_files;

/* Take at most half of what is free: connections that are yet to be made have
 * no other place, and private memory serves almost as well. */
static bool uct_xns_memory_may_take(const xns_dir_t *dir, size_t length)
{
    struct statvfs fs;

    return (fstatvfs(dir->fd, &fs) == 0) &&
           ((fs.f_blocks == 0) || (length <= fs.f_bavail * fs.f_frsize / 2));
}

static int uct_xns_memory_map(uct_xns_memory_t *memory, const xns_dir_t *dir,
                              xns_error_t *error)
{
    void *header  = NULL;
    void *address = memory->address;
    int ret;

    if (!uct_xns_memory_may_take(dir, memory->length) ||
        (xns_file_resize(&memory->file,
                         UCT_XNS_MEMORY_OFFSET + memory->length) < 0) ||
        (xns_file_reserve(&memory->file, 0, sizeof(*memory->header)) < 0) ||
        (xns_file_reserve(&memory->file, UCT_XNS_MEMORY_OFFSET,
                          memory->length) < 0)) {
        return xns_error_set(error, ENOSPC, "'%s' has too little room",
                             dir->path);
    }

    ret = xns_file_map(dir, &memory->file, 0, sizeof(*memory->header), &header,
                       error);
    if (ret < 0) {
        return ret;
    }

    ret = xns_file_map(dir, &memory->file, UCT_XNS_MEMORY_OFFSET,
                       memory->length, &address, error);
    if (ret < 0) {
        munmap(header, sizeof(*memory->header));
        return ret;
    }

    memory->address         = address;
    memory->header          = header;
    memory->header->id      = memory->file.id;
    memory->header->address = (uintptr_t)address;
    memory->header->length  = memory->length;
    xns_store_release(&memory->header->magic, UCT_XNS_MEMORY_MAGIC);
    return 0;
}

static bool uct_xns_memory_share(uct_xns_memory_t *memory, const xns_dir_t *dir)
{
    xns_error_t error = {.text = "too many allocations"};
    int ret;

    if (__atomic_add_fetch(&uct_xns_memory_files, 1, __ATOMIC_RELAXED) <=
        UCT_XNS_MAX_MEMORY_FILES) {
        do {
            ret = xns_file_create(dir, xns_random_id(), XNS_FILE_MEMORY,
                                  &memory->file, &error);
        } while (ret == -EAGAIN);

        if (ret == 0) {
            if (uct_xns_memory_map(memory, dir, &error) == 0) {
                return true;
            }
            xns_file_close(&memory->file);
        }
    }

    __atomic_sub_fetch(&uct_xns_memory_files, 1, __ATOMIC_RELAXED);
    uct_host_diag("peers cannot map an allocation of %zu bytes: %s",
                  memory->length, error.text);
    return false;
}

uct_xns_memory_t *uct_xns_memory_alloc(const xns_dir_t *dir, size_t length,
                                       void *fixed_address)
{
    uct_xns_memory_t *memory = calloc(1, sizeof(*memory));

    if (memory == NULL) {
        return NULL;
    }

    memory->address = fixed_address;
    memory->length  = xns_align_up(length, sysconf(_SC_PAGESIZE));
    if ((dir != NULL) && uct_xns_memory_share(memory, dir)) {
        return memory;
    }

    memory->address =
            mmap(fixed_address, memory->length, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS |
                         ((fixed_address != NULL) ? MAP_FIXED : 0),
                 -1, 0);
    if (memory->address == MAP_FAILED) {
        free(memory);
        return NULL;
    }

    return memory;
}

static bool uct_xns_memory_is_ours_to_share(const uct_xns_memory_t *memory)
{
    return (memory->header != NULL) && !xns_file_is_inherited(&memory->file);
}

static void uct_xns_memory_withdraw(uct_xns_memory_t *memory)
{
    if (uct_xns_memory_is_ours_to_share(memory)) {
        xns_store(&memory->header->magic, 0);
        for (int grant = 0; grant < UCT_XNS_GRANTS; ++grant) {
            uct_xns_memory_revoke(memory, grant);
        }
    }
}

void uct_xns_memory_abandon(uct_xns_memory_t *memory)
{
    uct_xns_memory_withdraw(memory);
    if (memory->header != NULL) {
        munmap(memory->header, sizeof(*memory->header));
        xns_file_close(&memory->file);
        __atomic_sub_fetch(&uct_xns_memory_files, 1, __ATOMIC_RELAXED);
    }

    free(memory);
}

void uct_xns_memory_free(uct_xns_memory_t *memory)
{
    /* The pages go back now, however long peers keep them mapped. */
    if (uct_xns_memory_is_ours_to_share(memory)) {
        uct_xns_memory_withdraw(memory);
        xns_file_release(&memory->file, UCT_XNS_MEMORY_OFFSET, memory->length);
    }

    munmap(memory->address, memory->length);
    uct_xns_memory_abandon(memory);
}

int uct_xns_memory_grant(uct_xns_memory_t *memory, uint64_t value)
{
    if (!uct_xns_memory_is_ours_to_share(memory)) {
        return -1;
    }

    for (int grant = 0; grant < UCT_XNS_GRANTS; ++grant) {
        if (xns_load(&memory->header->grants[grant]) == 0) {
            xns_store(&memory->header->grants[grant], value);
            return grant;
        }
    }

    return -1;
}

void uct_xns_memory_revoke(uct_xns_memory_t *memory, int grant)
{
    if (uct_xns_memory_is_ours_to_share(memory)) {
        xns_store(&memory->header->grants[grant], 0);
    }
}
