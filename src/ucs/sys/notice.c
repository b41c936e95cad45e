/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "notice.h"

#include "fork.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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

void xns_notice_exit(const char *format, ...)
{
    char text[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    fprintf(stderr, "xns: %s\n", text);
    _exit(EXIT_FAILURE);
}
