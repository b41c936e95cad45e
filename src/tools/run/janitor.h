/* SPDX-License-Identifier: BSD-3-Clause */

/* A process that cleans up after a rank, however the rank ended. */

#ifndef XNS_JANITOR_H_
#define XNS_JANITOR_H_

#include <stdbool.h>

/** What it looks after. It takes over the descriptors, which may be negative.
 */
typedef struct {
    const char *job_dir;
    const char *shared_dir;
    int lock_fd; /* Of the job's directory */
    int roster_fd;
} xns_janitor_t;

/** Pipes that it watches, both close-on-exec. */
typedef struct {
    int rank;        /* Open until the rank has ended */
    int descendants; /* Inherited, so that a daemon keeps the directory too */
} xns_lifelines_t;

/** Unless @a in_container, the rank is this process and needs no lifeline. */
xns_lifelines_t xns_janitor_start(const xns_janitor_t *janitor,
                                  bool in_container);

#endif
