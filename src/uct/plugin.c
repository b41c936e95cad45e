/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

/* The two ways in: UCX's module hook, from 1.22 on, and LD_PRELOAD. */

#include "host/transport.h"
#include "sm/guard/guard.h"
#include "sm/mm/transport.h"

#include <pthread.h>
#include <stdio.h>

#define UCT_PLUGIN_EXPORT __attribute__((visibility("default")))

UCT_PLUGIN_EXPORT ucs_status_t ucs_module_global_init(void);

static void uct_plugin_register(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool done;
    xns_error_t error;

    pthread_mutex_lock(&lock);
    if (!done && (uct_host_register(&uct_xns_transport, uct_guard_install,
                                    &error) < 0)) {
        /* The logger of an unknown UCX is not safe to call. */
        fprintf(stderr,
                "xns: running without xns, which knows UCX 1.%d to 1.%d but "
                "not this one: %s\n",
                UCT_HOST_OLDEST_MINOR, UCT_HOST_NEWEST_MINOR, error.text);
    }
    done = true;
    pthread_mutex_unlock(&lock);
}

ucs_status_t ucs_module_global_init(void)
{
    uct_plugin_register();
    return UCS_OK;
}

UCT_PLUGIN_EXPORT ucs_status_t
uct_query_components(uct_component_h **components_p, unsigned *count_p)
{
    __typeof__(uct_query_components) *query =
            uct_host_own_symbol("uct_query_components");

    if (query == NULL) {
        return UCS_ERR_NO_ELEM;
    }

    uct_plugin_register();
    return query(components_p, count_p);
}
