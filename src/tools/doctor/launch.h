/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_LAUNCH_H_
#define XNS_LAUNCH_H_

#include "diagnosis.h"

/**
 * Start a probe on the host, and two as ranks under @a command, which may be
 * empty. Then have the two try each mechanism on each other.
 */
void xns_launch(xns_diagnosis_t *diag, char **command, int timeout);

#endif
