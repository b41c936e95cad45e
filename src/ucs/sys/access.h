/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's rules for each mechanism, applied to two identities. */

#ifndef XNS_ACCESS_H_
#define XNS_ACCESS_H_

#include "process.h"

typedef enum {
    XNS_RULE_NONE,
    XNS_RULE_MECHANISM,
    XNS_RULE_BOOT,
    XNS_RULE_DIR_FOUND,
    XNS_RULE_DIR_COMMON,
    XNS_RULE_DIR_WRITABLE,
    XNS_RULE_DIR_MODE,
    XNS_RULE_OWNER,
    XNS_RULE_PID_NS,
    XNS_RULE_IPC_NS,
    XNS_RULE_NET_NS,
    XNS_RULE_USER_NS,
    XNS_RULE_IDS,
    XNS_RULE_CAPABILITIES,
    XNS_RULE_DUMPABLE,
    XNS_RULE_YAMA,
    XNS_RULE_SECCOMP,
    XNS_RULE_PROCFS,
    XNS_RULE_HIDEPID,
    XNS_RULE_LAST
} xns_rule_t;

typedef struct {
    xns_answer_t answer;
    xns_rule_t rule; /* The first that says no, or else the first in doubt */
} xns_verdict_t;

xns_verdict_t xns_judge(const xns_identity_t *from, const xns_identity_t *to,
                        xns_mechanism_t mechanism);

const char *xns_verdict_reason(xns_verdict_t verdict);

xns_answer_t xns_same_dir(const xns_identity_t *a, const xns_identity_t *b);

xns_answer_t xns_same_process(const xns_identity_t *a, const xns_identity_t *b);

#endif
