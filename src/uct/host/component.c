/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t uct_host_lock = PTHREAD_MUTEX_INITIALIZER;
static uct_host_ucx_t *uct_host_copies;

const uct_host_lib_t *uct_host_lib_of(uct_md_h md)
{
    return &uct_host_ucx_of_md(md)->lib;
}

static ucs_status_t uct_host_query_devices(uct_md_h md, void **devices_p,
                                           unsigned *count_p)
{
    const uct_host_ucx_t *ucx = uct_host_ucx_of_md(md);

    return ucx->lib.single_device_resource(
            md, ucx->transport->device_name, UCT_DEVICE_TYPE_SHM,
            UCS_SYS_DEVICE_ID_UNKNOWN, devices_p, count_p);
}

/* UCX loads its own modules after we have registered, and then asks this. */
static ucs_status_t uct_host_query_mds(void *component,
                                       uct_md_resource_desc_t **mds_p,
                                       unsigned *count_p)
{
    const uct_host_ucx_t *ucx = uct_host_ucx_of_component(component);

    ucx->modules_loaded(ucx);
    return ucx->lib.query_single_md_resource(component, mds_p, count_p);
}

static void uct_host_component_adapt(uct_host_ucx_t *ucx)
{
    uct_host_component_t *component = &ucx->component;
    const char *name                = ucx->transport->name;
    uct_host_tl_t *tl               = &ucx->tl;
    uct_host_component_tail_t *tail;

    snprintf(component->name, sizeof(component->name), "%s", name);
    component->query_md_resources = (uct_host_func_t)uct_host_query_mds;
    component->cm_open            = ucx->lib.return_unsupported;

    tail              = uct_host_component_tail(&ucx->layout, component);
    tail->md_vfs_init = ucx->lib.do_nothing;

    snprintf(tl->name, sizeof(tl->name), "%s", name);
    tl->query_devices = (uct_host_func_t)uct_host_query_devices;
    tl->iface_open    = ucx->transport->iface_open;
    ucs_list_head_init(&tail->tl_list);
    ucs_list_add_tail(&tail->tl_list, uct_host_tl_link(&ucx->layout, tl));
}

/* The only change that is made to UCX. 1.12 has no function for it. */
static void uct_host_component_link(uct_host_ucx_t *ucx)
{
    const uct_host_layout_t *layout = &ucx->layout;
    uct_host_component_t *component = &ucx->component;

    for (unsigned i = 0; i < 2; ++i) {
        ucs_list_add_tail(
                ucx->lib.config_entries,
                &uct_host_component_config(layout, component, i)->list);
    }

    ucs_list_add_tail(ucx->lib.config_entries, &ucx->tl.config.list);
    ucs_list_add_tail(ucx->lib.components,
                      &uct_host_component_tail(layout, component)->list);
}

/* A failure is left in ucx->refusal. */
static void uct_host_ucx_init(uct_host_ucx_t *ucx, void *libuct)
{
    if ((uct_host_lib_load(&ucx->lib, libuct, &ucx->refusal) < 0) ||
        (uct_host_measure(&ucx->lib, &ucx->layout, &ucx->refusal) < 0)) {
        return;
    }

    if (uct_host.libuct == NULL) {
        uct_host = ucx->lib.common;
    }

    /* Another copy of the plugin, from another path, came first. */
    if (uct_host_component_find(&ucx->layout, ucx->lib.components,
                                ucx->transport->name) != NULL) {
        return;
    }

    if (uct_host_config_adapt(ucx) < 0) {
        xns_error_set(&ucx->refusal, ENOMEM, "out of memory");
        return;
    }

    uct_host_md_adapt(ucx);
    uct_host_iface_adapt(ucx);
    uct_host_component_adapt(ucx);
    uct_host_component_link(ucx);
}

int uct_host_register(const void *caller, const uct_host_transport_t *transport,
                      uct_host_modules_loaded_t modules_loaded,
                      xns_error_t *error)
{
    void *libuct = uct_host_find_libuct(caller);
    uct_host_ucx_t *ucx;

    if (libuct == NULL) {
        return xns_error_set(error, ENOENT, "its libuct is not loaded");
    }

    pthread_mutex_lock(&uct_host_lock);
    ucx = uct_host_copies;
    while ((ucx != NULL) && (ucx->lib.common.libuct != libuct)) {
        ucx = ucx->next;
    }

    if ((ucx == NULL) && ((ucx = calloc(1, sizeof(*ucx))) != NULL)) {
        ucx->transport      = transport;
        ucx->modules_loaded = modules_loaded;
        ucx->next           = uct_host_copies;
        uct_host_copies     = ucx;
        uct_host_ucx_init(ucx, libuct);
    }
    pthread_mutex_unlock(&uct_host_lock);

    if (ucx == NULL) {
        return xns_error_set(error, ENOMEM, "out of memory");
    }

    return (ucx->refusal.code == 0) ? 0
                                    : xns_error_set(error, ucx->refusal.code,
                                                    "%s", ucx->refusal.text);
}

void *uct_host_own_symbol(const void *caller, const char *name)
{
    void *libuct = uct_host_find_libuct(caller);

    return (libuct != NULL) ? uct_host_defined_symbol(libuct, name) : NULL;
}
