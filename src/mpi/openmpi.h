/* SPDX-License-Identifier: BSD-3-Clause */

/* Open MPI: whether it is offered UCX. */

#ifndef XNS_OPENMPI_H_
#define XNS_OPENMPI_H_

#include "rank.h"

/** Call it once Open MPI has read its parameter files. */
void xns_openmpi_prepare(xns_rank_t *rank, const void *library, int major);

/** Called as pml ucx starts UCX. Returns false if that start must fail. */
bool xns_openmpi_pml_may_start(const xns_rank_t *rank, bool has_xns);

/** Once Open MPI has chosen its pml, note whether that bypasses UCX. */
void xns_openmpi_conclude(xns_rank_t *rank);

#endif
