/* SPDX-License-Identifier: BSD-3-Clause */

/* Stopping a container's rank along with xns run. */

#ifndef XNS_STOP_H_
#define XNS_STOP_H_

/**
 * Send SIGSTOP and SIGCONT to xns-init on @a channel whenever our process group
 * stops and continues, until we end.
 */
void xns_stop_forward(int channel);

#endif
