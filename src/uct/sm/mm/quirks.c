/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "quirks.h"

#include "ucs/arch/cpu.h"

static bool uct_xns_quirks[UCT_XNS_QUIRK_LAST];

void uct_xns_quirk_enable(uct_xns_quirk_t quirk)
{
    xns_store(&uct_xns_quirks[quirk], true);
}

bool uct_xns_quirk_is_enabled(uct_xns_quirk_t quirk)
{
    return xns_load(&uct_xns_quirks[quirk]);
}
