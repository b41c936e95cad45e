/* SPDX-License-Identifier: BSD-3-Clause */

/* Puts and gets, each by the best method that its memory allows. */

#ifndef UCT_XNS_RMA_H_
#define UCT_XNS_RMA_H_

#include <uct/api/uct.h>

/* Of a short or a bcopy operation */
#define UCT_XNS_MAX_RMA_COPY 8192

void uct_xns_rma_set_ops(uct_iface_ops_t *ops);

#endif
