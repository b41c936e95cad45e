/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How the ranks of a node come to the same settings before MPI starts.
 *
 * The roster is a file in the shared directory, to which records are only
 * appended. xns run enrols each rank as it is launched. The plugin adds the
 * rank's facts, and waits until all ranks have, or until one has given up
 * waiting and closed the roster. The outcome follows from the records up to
 * that point, so it is the same for every reader.
 */

#ifndef XNS_ROSTER_H_
#define XNS_ROSTER_H_

#include "job.h"

#include <stdint.h>

#define XNS_ROSTER_ENV    "XNS_RUN_ROSTER" /* Its path */
#define XNS_ROSTER_PREFIX "xns-roster-"

/** What holds for a rank, or for any rank of a node. */
typedef enum {
    XNS_FACT_NO_XNS    = 1u << 0, /* xns cannot start */
    XNS_FACT_NO_ATTACH = 1u << 1, /* Cross-memory attach to a peer fails */
    XNS_FACT_NO_SHM    = 1u << 2, /* /dev/shm is not the same as a peer's */
    XNS_FACT_NO_PATH   = 1u << 3, /* The shared directory's path differs */
    XNS_FACT_NO_PLUGIN = 1u << 4, /* A rank runs without the plugin */
    XNS_FACT_UNKNOWN   = 1u << 5, /* A rank has not given its facts */
    XNS_FACT_NO_ROSTER = 1u << 6  /* A cleaner has removed it too soon */
} xns_fact_t;

typedef struct {
    uint64_t shm;        /* Equal where /dev/shm is the same directory */
    uint64_t namespaces; /* Equal in the same user and PID namespaces */
    uint32_t path;       /* Equal where the shared directory has one path */
    uint32_t facts;
} xns_roster_entry_t;

/**
 * Create the roster if need be, and enrol the rank. Returns a descriptor that
 * keeps xns_roster_remove_unused() away, or -errno.
 */
int xns_roster_enrol(const char *path, const xns_job_t *job);

/** Tell the others not to wait for this rank, which will have no plugin. */
void xns_roster_withdraw(const xns_job_t *job);

/** Remove a roster unless a rank that it enrolled is still there. */
void xns_roster_remove_unused(const char *path);

/**
 * Add the rank's entry, wait for the others, and return the node's facts.
 * Returns -1 if there is no roster, or it is removed before all have joined. It
 * is for one call in a process.
 */
int xns_roster_join(const xns_job_t *job, const xns_roster_entry_t *entry);

/** True only for the first rank of the joined roster to call this. */
bool xns_roster_claim_notice(const xns_job_t *job);

#endif
