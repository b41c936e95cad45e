/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <errno.h>
#include <stdio.h>

const uct_host_transport_t *uct_host_transport;
static uct_host_component_t uct_host_component;
static uct_host_tl_t uct_host_tl;
static void (*uct_host_modules_loaded)(void);

static ucs_status_t uct_host_query_devices(uct_md_h md, void **devices_p,
                                           unsigned *count_p)
{
    return uct_host.single_device_resource(
            md, uct_host_transport->device_name, UCT_DEVICE_TYPE_SHM,
            UCS_SYS_DEVICE_ID_UNKNOWN, devices_p, count_p);
}

/* UCX 1.22 loads plugins before its own modules, and asks this after them. */
static ucs_status_t uct_host_query_mds(void *component,
                                       uct_md_resource_desc_t **mds_p,
                                       unsigned *count_p)
{
    uct_host_modules_loaded();
    return uct_host.query_single_md_resource(component, mds_p, count_p);
}

int uct_host_register(const uct_host_transport_t *transport,
                      void (*modules_loaded)(void), xns_error_t *error)
{
    uct_host_component_t *component = &uct_host_component;
    uct_host_tl_t *tl               = &uct_host_tl;
    uct_host_component_tail_t *tail;
    int ret;

    ret = uct_host_load(error);
    if (ret < 0) {
        return ret;
    }

    uct_host_transport      = transport;
    uct_host_modules_loaded = modules_loaded;
    uct_host_md_adapt(component);
    uct_host_iface_adapt();

    ret = uct_host_verify(transport, component, error);
    if (ret < 0) {
        return ret;
    }

    /* Another copy of the plugin, from another path, came first. */
    if (uct_host_find_component(transport->name) != NULL) {
        return 0;
    }

    if (uct_host_config_adapt(transport,
                              uct_host_component_config(component, 0),
                              &tl->config) < 0) {
        return xns_error_set(error, ENOMEM, "out of memory");
    }

    snprintf(component->name, sizeof(component->name), "%s", transport->name);
    component->query_md_resources = (uct_host_func_t)uct_host_query_mds;
    component->cm_open            = uct_host.return_unsupported;
    *uct_host_component_config(component, 1) =
            (uct_host_config_entry_t){.name = "", .prefix = ""};

    tail              = uct_host_component_tail(component);
    tail->md_vfs_init = uct_host.do_nothing;
    ucs_list_head_init(&tail->tl_list);

    snprintf(tl->name, sizeof(tl->name), "%s", transport->name);
    tl->query_devices = (uct_host_func_t)uct_host_query_devices;
    tl->iface_open    = transport->iface_open;

    uct_host.component_register(component);
    uct_host.tl_register(component, tl);
    return 0;
}
