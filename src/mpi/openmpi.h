/* SPDX-License-Identifier: BSD-3-Clause */

/* Open MPI: whether it is offered UCX, and its own shared memory. */

#ifndef XNS_OPENMPI_H_
#define XNS_OPENMPI_H_

#include "rank.h"

/** Call it once Open MPI has read its parameter files. */
void xns_openmpi_prepare(xns_rank_t *rank, const void *library, int major);

/** Called as pml ucx starts UCX. Returns false if that start must fail. */
bool xns_openmpi_pml_may_start(const xns_rank_t *rank, bool has_xns);

/** Once Open MPI has chosen its pml, note whether that bypasses UCX. */
void xns_openmpi_conclude(xns_rank_t *rank);

/** The head of opal_shmem_ds_t, which describes a segment to its peers. */
typedef struct {
    pid_t creator;
} xns_openmpi_segment_t;

/**
 * Open MPI takes a segment whose creator had our pid for one that we have
 * mapped already. So a new one is marked with a number that no other rank has,
 * and shows our pid only while @a attach runs.
 */
void xns_openmpi_segment_created(xns_openmpi_segment_t *segment);
void *xns_openmpi_segment_attach(xns_openmpi_segment_t *segment,
                                 void *(*attach)(xns_openmpi_segment_t *));

#endif
