/* SPDX-License-Identifier: BSD-3-Clause */

/* MPICH and its derivatives. */

#ifndef XNS_MPICH_H_
#define XNS_MPICH_H_

#include "rank.h"

/** @a version is what MPI_Get_library_version() says. */
void xns_mpich_prepare(xns_rank_t *rank, const char *version);

/**
 * Whether @a path is Hydra's copy of the node's topology, and out of sight in a
 * container. hwloc would complain in every rank before it finds out by itself.
 */
bool xns_mpich_is_hidden_topology(const char *path);

#endif
