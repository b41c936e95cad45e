/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "opal_shmem.h"

#include "mca.h"
#include "ucs/shm/dir.h"
#include "ucs/shm/removed.h"
#include "ucs/sys/notice.h"
#include "ucs/sys/random.h"
#include "uct/sm/mm/transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    bool is_prepared;
    bool is_starting;
    pid_t mark; /* Negative, and so no pid. 0 where pids tell ranks apart. */
} xns_opal;

/* Version 4 also uses a segment's pid for cross-memory attach. */
static bool xns_opal_needs_mark(const xns_rank_t *rank)
{
    const char *mechanism =
            xns_mca_get(XNS_MCA(btl_vader_single_copy_mechanism)).value;

    return (rank->facts.bits & XNS_FACT_NO_ATTACH) && xns_has_own_pids() &&
           ((mechanism == NULL) || (strcasecmp(mechanism, "cma") != 0));
}

void xns_opal_shmem_prepare(const xns_rank_t *rank)
{
    xns_opal.is_prepared = xns_opal.is_starting = true;
    if (xns_opal_needs_mark(rank)) {
        xns_opal.mark = -(pid_t)(xns_random_id() >> 34) - 1;
    }
}

void xns_opal_shmem_conclude(void)
{
    xns_opal.is_starting = false;
}

static bool xns_opal_is_in_shm(const xns_opal_segment_t *segment)
{
    return strncmp(segment->path, XNS_SHM "/", strlen(XNS_SHM "/")) == 0;
}

void xns_opal_shmem_created(xns_opal_segment_t *segment)
{
    if (xns_opal.is_starting && xns_opal_is_in_shm(segment)) {
        open(segment->path, O_PATH | O_CLOEXEC);
    }

    if ((xns_opal.mark != 0) && (segment->creator == getpid())) {
        segment->creator = xns_opal.mark;
    }
}

static void *xns_opal_attach_removed(xns_opal_segment_t *segment,
                                     xns_opal_attach_t attach)
{
    char *path      = strdupa(segment->path);
    struct stat shm = {.st_dev = 0};
    void *address;
    int fd;

    xns_fstatat(AT_FDCWD, XNS_SHM, &shm, 0);
    fd = xns_removed_find(segment->creator, shm.st_dev, strrchr(path, '/') + 1);
    if (fd < 0) {
        xns_notice_exit(XNS_DIR_CLEANED, XNS_SHM);
    }

    snprintf(segment->path, strlen(path) + 1, "/proc/self/fd/%d", fd);
    address = attach(segment);
    memcpy(segment->path, path, strlen(path) + 1);
    close(fd);
    return address;
}

void *xns_opal_shmem_attach(xns_opal_segment_t *segment,
                            xns_opal_attach_t attach)
{
    void *address;

    if ((xns_opal.mark != 0) && (segment->creator == xns_opal.mark)) {
        segment->creator = getpid();
        address          = attach(segment);
        segment->creator = xns_opal.mark;
        return address;
    }

    if (xns_opal.is_prepared && (segment->creator != getpid()) &&
        xns_opal_is_in_shm(segment) && (access(segment->path, F_OK) < 0) &&
        uct_xns_has_lost_files()) {
        return xns_opal_attach_removed(segment, attach);
    }

    return attach(segment);
}
