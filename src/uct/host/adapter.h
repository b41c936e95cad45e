/* SPDX-License-Identifier: BSD-3-Clause */

/* Between the files that adapt a uct_host_transport_t to a copy of UCX. */

#ifndef UCT_HOST_ADAPTER_H_
#define UCT_HOST_ADAPTER_H_

#include "layout.h"
#include "transport.h"

/* Slots in a dummy object, which an unknown UCX may call beyond the known */
#define UCT_HOST_DUMMY_OPS 64

/** Constant once registered, and never freed. */
struct uct_host_ucx {
    uct_host_ucx_t *next;
    xns_error_t refusal; /* Its code is 0 if the copy is accepted */
    uct_host_lib_t lib;
    uct_host_layout_t layout;
    const uct_host_transport_t *transport;
    uct_host_modules_loaded_t modules_loaded;

    /* What UCX is given */
    uct_host_component_t component;
    uct_host_tl_t tl;
    uct_host_func_t md_ops[UCT_HOST_MAX_OPS];
    uct_host_func_t internal_ops[UCT_HOST_MAX_OPS];
};

static inline uct_host_ucx_t *uct_host_ucx_of_component(void *component)
{
    return ucs_container_of(component, uct_host_ucx_t, component);
}

static inline uct_host_ucx_t *uct_host_ucx_of_md(uct_md_h md)
{
    return uct_host_ucx_of_component(((uct_host_md_t *)md)->component);
}

/** Fill md_ops, and the component's memory domain and key operations. */
void uct_host_md_adapt(uct_host_ucx_t *ucx);

/** Fill internal_ops. */
void uct_host_iface_adapt(uct_host_ucx_t *ucx);

/** Pass the reason for a refusal to the caller, if it has asked for one. */
void uct_host_explain(const uct_host_address_params_t *params,
                      const char *reason);

/** Describe the settings to UCX's parser. Returns 0 or -errno. */
int uct_host_config_adapt(uct_host_ucx_t *ucx);

/** Measure the layout, and change nothing in UCX. Returns 0 or -errno. */
int uct_host_measure(const uct_host_lib_t *lib, uct_host_layout_t *layout,
                     xns_error_t *error);

/** Parts of that. Each returns whether what it has found is known. */
bool uct_host_measure_md_attr(const uct_host_lib_t *lib,
                              uct_host_layout_t *layout);
bool uct_host_measure_md_ops(const uct_host_lib_t *lib,
                             uct_host_layout_t *layout);

#endif
