/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "guard.h"

#include "ucs/arch/cpu.h"
#include "ucs/sys/identity.h"
#include "uct/host/stock.h"

#include <errno.h>

static const xns_ns_type_t uct_guard_types[] = {XNS_NS_USER, XNS_NS_PID};

#define UCT_GUARD_COUNT (sizeof(uct_guard_types) / sizeof(uct_guard_types[0]))

/* All threads of a process share these two namespaces. */
static uint64_t uct_guard_own_ns[UCT_GUARD_COUNT];

static void uct_guard_take_identity(void)
{
    for (size_t i = 0; i < UCT_GUARD_COUNT; ++i) {
        xns_store(&uct_guard_own_ns[i], xns_ns_inode(0, uct_guard_types[i]));
    }
}

/* A peer's namespaces are unreadable just when its files and memory are. */
static bool uct_guard_allows(pid_t pid, xns_error_t *reason)
{
    for (size_t i = 0; i < UCT_GUARD_COUNT; ++i) {
        if (xns_ns_inode(pid, uct_guard_types[i]) !=
            xns_load(&uct_guard_own_ns[i])) {
            xns_error_set(reason, EPERM,
                          "process %d is out of sight or in another %s "
                          "namespace",
                          pid, xns_ns_name(uct_guard_types[i]));
            return false;
        }
    }

    return true;
}

void uct_guard_install(const uct_host_ucx_t *ucx)
{
    static const uct_host_veto_t veto = {.iface_opened =
                                                 uct_guard_take_identity,
                                         .allows = uct_guard_allows};

    uct_host_stock_veto(ucx, &veto);
}
