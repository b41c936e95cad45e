/* SPDX-License-Identifier: BSD-3-Clause */

/* What only a process in the container can do. Results are 0 or an errno. */

#ifndef XNS_PROBE_H_
#define XNS_PROBE_H_

#include "tools/doctor/query.h"

/** Put a secret within reach of each mechanism, until we exit. */
int xns_probe_offer(const char *dir, FILE *reply);

/** Fetch the secret. ENOMSG: the name led to something else. */
int xns_probe_try(const xns_offer_t *offer);

/** Load UCX and Open MPI as a rank would, and list UCX's components. */
void xns_probe_load_libraries(FILE *reply);

int xns_probe_verbs(FILE *reply);

/** The exit status of a child, or EINTR if a signal killed it. */
int xns_probe_wait(pid_t child);

#endif
