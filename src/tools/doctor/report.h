/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_REPORT_H_
#define XNS_REPORT_H_

#include "exam.h"

/** Print the tables and the findings, or the same as JSON. */
void xns_report(xns_exam_t *exam, bool json);

#endif
