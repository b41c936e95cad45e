/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_SUPERVISOR_H_
#define XNS_SUPERVISOR_H_

/**
 * Run a container whose first process is xns-init, serve it on the socket at
 * @a socket_path, and end as its rank ended. xns-init gets a copy of
 * @a lifeline.
 */
_Noreturn void xns_supervise(char **argv, const char *socket_path,
                             int lifeline);

#endif
