/* SPDX-License-Identifier: BSD-3-Clause */

/* Atomic operations on a peer's memory. */

#ifndef UCT_XNS_AMO_H_
#define UCT_XNS_AMO_H_

#include <uct/api/uct.h>

void uct_xns_amo_set_ops(uct_iface_ops_t *ops);

#endif
