/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stock posix and cma reach a peer through its pid, which the kernel refuses
 * across user namespaces. Older releases claim to reach it all the same, and
 * abort later. The guard has them claim only peers in our own user and PID
 * namespaces. It leaves their addresses as they are, so a peer needs no plugin.
 */

#ifndef UCT_GUARD_H_
#define UCT_GUARD_H_

#include "uct/host/transport.h"

/** Call it once UCX has loaded its modules; more often does no harm. */
void uct_guard_install(const uct_host_ucx_t *ucx);

#endif
