/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef UCT_XNS_TRANSPORT_H_
#define UCT_XNS_TRANSPORT_H_

#include "uct/host/transport.h"

extern const uct_host_transport_t uct_xns_transport;

#endif
