/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_FAIL_H_
#define XNS_FAIL_H_

#include <error.h>
#include <stdlib.h>

/* As in env(1) and the runtimes, so that a command's own statuses stay free. */
enum {
    XNS_RUN_EXIT_FAILED     = 125,
    XNS_RUN_EXIT_CANNOT_RUN = 126,
    XNS_RUN_EXIT_NOT_FOUND  = 127
};

/** Print a message, with the text of @a _errno unless it is 0, and exit. */
#define xns_fail(_errno, ...) \
    (error(0, _errno, __VA_ARGS__), exit(XNS_RUN_EXIT_FAILED))

#endif
