/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

/*
 * A vendor's UCX may bear a known name and have another layout. So each part of
 * the row is measured: static data by looking where the row says, and tables of
 * operations by calling libuct's thin dispatchers on objects of our own.
 */

#include "adapter.h"

#include <errno.h>
#include <string.h>

#define UCT_HOST_SLOT_REACHED 42

static bool uct_host_verify_component(void)
{
    return strcmp(uct_host_component_of(uct_host.components->next)->name,
                  "self") == 0;
}

/* The interface's fourth setting is FAILURE, a log level. */
static bool uct_host_verify_config(void)
{
    return uct_host_config_field(uct_host.iface_config_table, 3)->read ==
           uct_host_symbol("ucs_config_sscanf_enum");
}

static bool uct_host_verify_iface(void)
{
    __typeof__(uct_iface_set_am_handler) *set_am_handler =
            uct_host_symbol("uct_iface_set_am_handler");
    const uint8_t id       = UCT_AM_ID_MAX - 1;
    uct_host_iface_t iface = {0};

    /* Clearing a handler installs a stub, whose argument is the id. */
    return (uct_host.base_iface_class->size <= sizeof(iface)) &&
           (set_am_handler(&iface.super, id, NULL, NULL, 0) == UCS_OK) &&
           (iface.am[id].arg == (void *)(uintptr_t)id);
}

static int uct_host_slot_reached(void *object, void *params)
{
    return UCT_HOST_SLOT_REACHED;
}

static bool uct_host_verify_slot(const char *dispatcher, int slot, bool on_ep)
{
    int (*dispatch)(void *object, void *params) = uct_host_symbol(dispatcher);
    uct_host_address_params_t params            = {.field_mask =
                                                           UCT_HOST_FIELD_DEVICE_ADDR |
                                                           UCT_HOST_FIELD_IFACE_ADDR};
    uct_host_func_t ops[UCT_HOST_MAX_OPS];
    uct_host_iface_t iface = {.internal_ops = ops};
    uct_ep_t ep            = {.iface = &iface.super};

    if (slot == UCT_HOST_ABSENT) {
        return true;
    }

    uct_host_ops_init(ops, UCT_HOST_MAX_OPS);
    ops[slot] = (uct_host_func_t)uct_host_slot_reached;
    return (dispatch != NULL) && (dispatch(on_ep ? (void *)&ep : &iface,
                                           &params) == UCT_HOST_SLOT_REACHED);
}

static bool uct_host_verify_internal_ops(void)
{
    const uct_host_release_t *release = uct_host.release;

    return uct_host_verify_slot("uct_iface_query_v2", release->slot.query_v2,
                                false) &&
           uct_host_verify_slot("uct_iface_estimate_perf",
                                release->slot.estimate_perf, false) &&
           uct_host_verify_slot("uct_iface_is_reachable_v2",
                                release->slot.is_reachable, false) &&
           uct_host_verify_slot("uct_ep_is_connected",
                                release->slot.ep_is_connected, true);
}

static bool uct_host_verify_md(const uct_host_md_attr_t *expected,
                               uct_host_component_t *component)
{
    __typeof__(uct_md_query) *query = uct_host_symbol("uct_md_query");
    const uint64_t host             = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    uct_host_md_t md                = {uct_host_md_ops, component};
    uct_md_attr_t attr;

    return (query((uct_md_h)&md, &attr) == UCS_OK) &&
           ((attr.cap.flags & expected->flags) == expected->flags) &&
           (attr.cap.reg_mem_types == host) &&
           (attr.cap.alloc_mem_types == host) &&
           (attr.cap.access_mem_types == host) &&
           (attr.cap.detect_mem_types == 0) &&
           (attr.reg_cost.c == expected->reg_overhead) &&
           (attr.rkey_packed_size == expected->rkey_size);
}

int uct_host_verify(const uct_host_transport_t *transport,
                    uct_host_component_t *component, xns_error_t *error)
{
    const char *part;

    if (!uct_host_verify_component()) {
        part = "components";
    } else if (!uct_host_verify_config()) {
        part = "settings";
    } else if (!uct_host_verify_iface() || !uct_host_verify_internal_ops()) {
        part = "interfaces";
    } else if (!uct_host_verify_md(&transport->md_attr, component)) {
        part = "memory domains";
    } else {
        return 0;
    }

    return xns_error_set(error, ENOTSUP,
                         "its %s are not laid out like those of 1.%u", part,
                         uct_host.release->minor);
}
