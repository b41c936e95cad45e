/* SPDX-License-Identifier: BSD-3-Clause */

/* What denies cross-memory attach, other than namespaces and ids. */

#include "config.h"

#include "tools/doctor/flags.h"

#include <inttypes.h>

#define XNS_LOSES_CMA \
    "; xns then copies twice, and stock UCX is slower or aborts"

static void xns_check_seccomp(xns_diagnosis_t *diag, int side,
                              xns_severity_t severity)
{
    xns_verdict_t verdict =
            xns_diagnosis_verdict(diag, side, XNS_MECHANISM_CMA);
    xns_finding_t *finding;

    if (diag->sides[side]->identity->seccomp && diag->tried_own_memory[side]) {
        finding = xns_find(diag, side, severity, "seccomp",
                           "a seccomp filter forbids cross-memory "
                           "attach" XNS_LOSES_CMA);
    } else if (!diag->launched && (verdict.rule == XNS_RULE_SECCOMP)) {
        finding = xns_find(diag, side, XNS_NOTE, "seccomp",
                           "its seccomp filter may forbid cross-memory attach, "
                           "which only 'xns doctor -- COMMAND' can try");
    } else {
        return;
    }

    xns_cure(finding, "allow process_vm_readv and process_vm_writev in the "
                      "filter, or do without it");
    xns_propose(diag, finding, XNS_FLAG_NO_SECCOMP);
}

static void xns_check_yama(xns_diagnosis_t *diag, int side,
                           xns_severity_t severity)
{
    xns_verdict_t verdict =
            xns_diagnosis_verdict(diag, side, XNS_MECHANISM_CMA);

    /* At ptrace_scope 1 a process can allow its tracers, and UCX does. */
    if ((verdict.rule == XNS_RULE_YAMA) && (verdict.answer == XNS_NO)) {
        uint64_t scope = diag->sides[side]->identity->yama;

        xns_cure(xns_find(diag, side, severity, "yama",
                          "Yama's ptrace_scope of %" PRIu64
                          " forbids cross-memory attach" XNS_LOSES_CMA,
                          scope),
                 "sysctl kernel.yama.ptrace_scope=1%s",
                 (scope == 3) ? ", which from 3 takes a reboot" : "");
    }
}

static void xns_check_dumpable(xns_diagnosis_t *diag, int side,
                               xns_severity_t severity)
{
    if ((diag->sides[side]->identity->creds.dumpable == XNS_NO) &&
        (xns_diagnosis_verdict(diag, !side, XNS_MECHANISM_CMA).answer !=
         XNS_YES)) {
        xns_cure(xns_find(diag, side, severity, "not-dumpable",
                          "it is not dumpable, which forbids cross-memory "
                          "attach and /proc/PID/fd" XNS_LOSES_CMA),
                 "run a readable program without setuid or file capabilities; "
                 "after changing ids, call prctl(PR_SET_DUMPABLE, 1)");
    }
}

void xns_check_kernel(xns_diagnosis_t *diag)
{
    /* Between separate namespaces there was nothing to lose. */
    xns_severity_t severity = (xns_diagnosis_differs(diag, XNS_NS_USER) ||
                               xns_diagnosis_differs(diag, XNS_NS_PID))
                                      ? XNS_NOTE
                                      : XNS_FAULT;

    for (int side = 0; side < XNS_SIDES; ++side) {
        xns_check_seccomp(diag, side, severity);
        xns_check_yama(diag, side, severity);
        xns_check_dumpable(diag, side, severity);
    }
}
