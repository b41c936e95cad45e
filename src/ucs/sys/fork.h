/* SPDX-License-Identifier: BSD-3-Clause */

/* Tells a forked child from its parent, which a pid cannot across namespaces.
 */

#ifndef XNS_FORK_H_
#define XNS_FORK_H_

/** Not 0, and greater in a forked child than in its parent. */
unsigned xns_fork_generation(void);

#endif
