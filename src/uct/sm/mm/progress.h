/* SPDX-License-Identifier: BSD-3-Clause */

/* What an interface does for all its links: progress, arm, flush and fence. */

#ifndef UCT_XNS_PROGRESS_H_
#define UCT_XNS_PROGRESS_H_

#include <uct/api/uct.h>

void uct_xns_progress_set_ops(uct_iface_ops_t *ops);

#endif
