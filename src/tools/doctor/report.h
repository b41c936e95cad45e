/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_REPORT_H_
#define XNS_REPORT_H_

#include "diagnosis.h"

/** Print the tables and the findings, or the same as JSON. */
void xns_report(xns_diagnosis_t *diag, bool json);

#endif
