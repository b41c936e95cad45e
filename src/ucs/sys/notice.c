/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "notice.h"

#include "fork.h"

#include <stddef.h>

static bool (*xns_notice_arbiter)(void);

bool xns_notice_is_due(void)
{
    static unsigned told_in;
    unsigned generation = xns_fork_generation();

    return (__atomic_exchange_n(&told_in, generation, __ATOMIC_RELAXED) !=
            generation) &&
           ((xns_notice_arbiter == NULL) || xns_notice_arbiter());
}

void xns_notice_set_arbiter(bool (*speaks_for_job)(void))
{
    xns_notice_arbiter = speaks_for_job;
}
