/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Cures as options of the runtime that the user named. Where it is not known,
 * or has no such option, nothing is added to the finding.
 */

#ifndef XNS_FLAGS_H_
#define XNS_FLAGS_H_

#include "diagnosis.h"

#include "tools/run/runtime.h"

typedef enum {
    XNS_FLAG_SETENV,
    XNS_FLAG_KEEP_USER,
    XNS_FLAG_LAUNCHER_VARIABLES,
    XNS_FLAG_HOST_NETWORK,
    XNS_FLAG_NO_SECCOMP,
    XNS_FLAG_MEMLOCK,
    XNS_FLAG_LAST
} xns_flag_t;

void xns_propose(const xns_diagnosis_t *diag, xns_finding_t *finding,
                 xns_flag_t flag);

void xns_propose_setenv(const xns_diagnosis_t *diag, xns_finding_t *finding,
                        const char *name, const char *value);

void xns_propose_bind(const xns_diagnosis_t *diag, xns_finding_t *finding,
                      const char *source, const char *target,
                      xns_bind_mode_t mode);

#endif
