/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "notice.h"

#include "file.h"

static bool (*xns_notice_arbiter)(void);

bool xns_notice_is_due(void)
{
    static unsigned told;

    return xns_once_per_process(&told) &&
           ((xns_notice_arbiter == NULL) || xns_notice_arbiter());
}

void xns_notice_set_arbiter(bool (*speaks_for_job)(void))
{
    xns_notice_arbiter = speaks_for_job;
}
