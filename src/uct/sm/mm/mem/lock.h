/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The lock on this process's lists of memory domains, regions, allocations and
 * mappings, and on what a responder thread does to its peers. It is never
 * held across a copy, and fork() waits for it.
 *
 * Locks are taken in this order: a responder's, this, the peers', the files'.
 */

#ifndef UCT_XNS_LOCK_H_
#define UCT_XNS_LOCK_H_

void uct_xns_lock(void);

void uct_xns_unlock(void);

#endif
