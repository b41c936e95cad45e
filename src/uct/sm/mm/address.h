/* SPDX-License-Identifier: BSD-3-Clause */

/* Whom an interface reaches, and why not. */

#ifndef UCT_XNS_ADDRESS_H_
#define UCT_XNS_ADDRESS_H_

#include "iface.h"

ucs_status_t uct_xns_iface_get_device_address(uct_iface_h iface,
                                              uct_device_addr_t *addr);

ucs_status_t uct_xns_iface_get_address(uct_iface_h iface,
                                       uct_iface_addr_t *addr);

bool uct_xns_iface_is_reachable(uct_iface_h iface,
                                const uct_device_addr_t *device_addr,
                                const uct_iface_addr_t *iface_addr,
                                xns_error_t *reason);

/** As uct_xns_peers_connect(), by address. -EREMOTE: it is on another node. */
int uct_xns_iface_connect(uct_xns_iface_t *iface,
                          const uct_xns_device_addr_t *device_addr,
                          const uct_xns_iface_addr_t *iface_addr,
                          ucs_list_link_t *ep_link, uct_xns_peer_t **peer_p,
                          xns_error_t *reason);

#endif
