/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The environment in which UCX and the MPI libraries use xns. It is made where
 * the rank starts, inside its container if it has one, so that whatever the
 * user or the image has set is seen and wins. Needs libc alone.
 */

#ifndef XNS_SETTINGS_H_
#define XNS_SETTINGS_H_

#include <stdbool.h>

#define XNS_PLUGIN_NAME "libuct_xns.so.0"

/** Add the plugin to LD_PRELOAD. */
void xns_settings_preload(const char *plugin);

/** Set all the rest. The MPI's own shared memory goes into @a dir. */
void xns_settings_apply(const char *dir, bool in_container);

/** setenv() that formats the value, and exits if it fails. */
void xns_setenv(const char *name, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

#endif
