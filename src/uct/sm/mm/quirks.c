/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "quirks.h"

#include "ucs/arch/cpu.h"

#include <stddef.h>

static struct {
    bool is_enabled;
    bool (*has_ended)(void);
} uct_xns_quirks[UCT_XNS_QUIRK_LAST];

void uct_xns_quirk_enable(uct_xns_quirk_t quirk, bool (*has_ended)(void))
{
    uct_xns_quirks[quirk].has_ended = has_ended;
    xns_store_release(&uct_xns_quirks[quirk].is_enabled, true);
}

bool uct_xns_quirk_is_enabled(uct_xns_quirk_t quirk)
{
    return xns_load_acquire(&uct_xns_quirks[quirk].is_enabled) &&
           ((uct_xns_quirks[quirk].has_ended == NULL) ||
            !uct_xns_quirks[quirk].has_ended());
}
