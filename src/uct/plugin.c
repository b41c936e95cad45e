/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

/* The two ways in: UCX's module hook, from 1.22 on, and LD_PRELOAD. */

#include "host/transport.h"
#include "sm/guard/guard.h"
#include "sm/mm/transport.h"
#include "ucs/arch/cpu.h"

#include <stdio.h>

#define UCT_PLUGIN_EXPORT __attribute__((visibility("default")))

UCT_PLUGIN_EXPORT ucs_status_t ucs_module_global_init(void);

static void uct_plugin_register(const void *caller)
{
    static bool told;
    xns_error_t error;

    if ((uct_host_register(caller, &uct_xns_transport, uct_guard_install,
                           &error) < 0) &&
        !xns_exchange(&told, true)) {
        /* The logger of an unknown UCX is not safe to call. */
        fprintf(stderr,
                "xns: running without xns, which knows UCX 1.%d to 1.%d but "
                "not this one: %s\n",
                UCT_HOST_OLDEST_MINOR, UCT_HOST_NEWEST_MINOR, error.text);
    }
}

ucs_status_t ucs_module_global_init(void)
{
    uct_plugin_register(__builtin_return_address(0));
    return UCS_OK;
}

UCT_PLUGIN_EXPORT ucs_status_t
uct_query_components(uct_component_h **components_p, unsigned *count_p)
{
    const void *caller = __builtin_return_address(0);
    __typeof__(uct_query_components) *query =
            uct_host_own_symbol(caller, "uct_query_components");

    if (query == NULL) {
        return UCS_ERR_NO_ELEM;
    }

    uct_plugin_register(caller);
    return query(components_p, count_p);
}
