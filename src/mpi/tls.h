/* SPDX-License-Identifier: BSD-3-Clause */

/* Editing a value of UCX_TLS: "all", "a,b" or "^a,b". */

#ifndef XNS_TLS_H_
#define XNS_TLS_H_

#include <stdbool.h>
#include <stddef.h>

/** The most by which xns_tls_edit() makes a list longer, with the terminator */
#define XNS_TLS_GROWTH 16

/**
 * Have xns go where the list's stock shared memory goes, without regard to case
 * and spaces. If xns is then allowed and @a replace_stock, leave out posix and
 * sysv, but for the last way to a peer that has no plugin. Returns whether it
 * is allowed.
 */
bool xns_tls_edit(const char *list, bool replace_stock, char *result);

/** Whether xns_tls_edit() would allow it. */
bool xns_tls_gets_xns(const char *list);

#endif
