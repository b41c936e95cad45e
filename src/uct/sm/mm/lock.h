/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The lock on this process's lists of memory domains, regions, allocations and
 * attachments. It is never held across a copy, and fork() waits for it.
 */

#ifndef UCT_XNS_LOCK_H_
#define UCT_XNS_LOCK_H_

void uct_xns_lock(void);

void uct_xns_unlock(void);

#endif
