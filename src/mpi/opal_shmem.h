/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Open MPI's own shared memory, which has two weaknesses.
 *
 * It takes a segment whose creator had our pid for one that we have mapped
 * already. So a new one is marked with a number that no other rank has, and
 * shows our pid only while it is attached.
 *
 * And beside pml ucx, btl sm attaches its peers' segments only at the first
 * window. If a cleaner has removed them by then, Open MPI 4 damages its heap.
 * So each rank keeps its own open, where the others can find it through /proc.
 */

#ifndef XNS_OPAL_SHMEM_H_
#define XNS_OPAL_SHMEM_H_

#include "rank.h"

/** opal_shmem_ds_t, which describes a segment to its peers. */
typedef struct {
    pid_t creator;
    uint8_t flags;
    int id;
    size_t size;
    void *address;
    char path[]; /* A peer's copy ends where the text does */
} xns_opal_segment_t;

typedef void *(*xns_opal_attach_t)(xns_opal_segment_t *segment);

/* These two come before and after Open MPI's start. */
void xns_opal_shmem_prepare(const xns_rank_t *rank);
void xns_opal_shmem_conclude(void);

void xns_opal_shmem_created(xns_opal_segment_t *segment);

void *xns_opal_shmem_attach(xns_opal_segment_t *segment,
                            xns_opal_attach_t attach);

#endif
