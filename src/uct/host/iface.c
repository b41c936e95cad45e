/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <stdio.h>

#define UCT_HOST_PERF_FIELD_OPERATION UCS_BIT(0)

/* Values of uct_ep_operation_t */
enum {
    UCT_HOST_EP_OP_AM_SHORT  = 0,
    UCT_HOST_EP_OP_AM_BCOPY  = 1,
    UCT_HOST_EP_OP_AM_ZCOPY  = 2,
    UCT_HOST_EP_OP_PUT_ZCOPY = 5,
    UCT_HOST_EP_OP_GET_ZCOPY = 8
};

static const uct_host_ucx_t *uct_host_ucx_of_iface(uct_iface_h iface)
{
    return uct_host_ucx_of_md(((uct_host_iface_t *)iface)->md);
}

static uct_host_op_t uct_host_op_of(int operation)
{
    switch (operation) {
    case UCT_HOST_EP_OP_AM_SHORT:
        return UCT_HOST_OP_AM_SHORT;
    case UCT_HOST_EP_OP_AM_BCOPY:
        return UCT_HOST_OP_AM_BCOPY;
    case UCT_HOST_EP_OP_AM_ZCOPY:
        return UCT_HOST_OP_AM_ZCOPY;
    case UCT_HOST_EP_OP_PUT_ZCOPY:
    case UCT_HOST_EP_OP_GET_ZCOPY:
        return UCT_HOST_OP_ZCOPY;
    default:
        return UCT_HOST_OP_RMA;
    }
}

static ucs_status_t uct_host_estimate_perf(uct_iface_h iface,
                                           uct_host_perf_attr_t *attr)
{
    const uct_host_ucx_t *ucx = uct_host_ucx_of_iface(iface);
    ucs_status_t status       = ucx->lib.base_iface_estimate_perf(iface, attr);
    const uct_host_cost_t *cost;

    if ((status != UCS_OK) ||
        !(attr->field_mask & UCT_HOST_PERF_FIELD_OPERATION)) {
        return status;
    }

    cost = &ucx->transport->costs[uct_host_op_of(attr->operation)];
    attr->send_pre_overhead = cost->send_overhead;
    attr->recv_overhead     = cost->recv_overhead;
    attr->bandwidth         = (uct_ppn_bandwidth_t){cost->bandwidth, 0};
    if (ucx->layout.perf_has_path_bandwidth) {
        attr->path_bandwidth = attr->bandwidth;
        attr->latency_v19    = ucs_linear_func_make(cost->latency, 0);
    } else {
        attr->latency_v12 = ucs_linear_func_make(cost->latency, 0);
    }

    return UCS_OK;
}

void uct_host_explain(const uct_host_address_params_t *params,
                      const char *reason)
{
    if ((params->field_mask & UCT_HOST_FIELD_INFO_STRING) &&
        (params->field_mask & UCT_HOST_FIELD_INFO_STRING_LENGTH) &&
        (params->info_string != NULL)) {
        snprintf(params->info_string, params->info_string_length, "%s", reason);
    }
}

/* The scope needs no check: whatever we reach is on the same device. */
static int uct_host_is_reachable_v15(uct_iface_h iface,
                                     const uct_host_address_params_t *params)
{
    uint64_t mask = params->field_mask;
    xns_error_t reason;

    if (uct_host_ucx_of_iface(iface)->transport->iface_is_reachable(
                iface,
                (mask & UCT_HOST_FIELD_DEVICE_ADDR) ? params->device_addr
                                                    : NULL,
                (mask & UCT_HOST_FIELD_IFACE_ADDR) ? params->iface_addr : NULL,
                &reason)) {
        return 1;
    }

    uct_host_explain(params, reason.text);
    return 0;
}

static int uct_host_is_reachable_v12(uct_iface_h iface,
                                     const uct_device_addr_t *device_addr,
                                     const uct_iface_addr_t *iface_addr)
{
    xns_error_t reason;

    return uct_host_ucx_of_iface(iface)->transport->iface_is_reachable(
            iface, device_addr, iface_addr, &reason);
}

static int uct_host_ep_is_connected(uct_ep_h ep,
                                    const uct_host_address_params_t *params)
{
    return (params->field_mask & UCT_HOST_FIELD_IFACE_ADDR) &&
           (params->iface_addr != NULL) &&
           uct_host_ucx_of_iface(ep->iface)->transport->ep_is_connected(
                   ep, params->iface_addr);
}

void uct_host_iface_adapt(uct_host_ucx_t *ucx)
{
    const uct_host_layout_t *layout = &ucx->layout;
    uct_host_func_t *ops            = ucx->internal_ops;

    uct_host_ops_init(ops, UCT_HOST_MAX_OPS, ucx->lib.return_unsupported);
    ops[layout->slot.estimate_perf] = (uct_host_func_t)uct_host_estimate_perf;
    ops[layout->slot.estimate_perf + 1] = ucx->lib.do_nothing;
    uct_host_ops_set(ops, layout->slot.query_v2,
                     uct_host_lib_symbol(&ucx->lib, "uct_iface_base_query_v2"));
    uct_host_ops_set(ops, layout->slot.is_reachable,
                     (uct_host_func_t)uct_host_is_reachable_v15);
    uct_host_ops_set(ops, layout->slot.ep_is_connected,
                     (uct_host_func_t)uct_host_ep_is_connected);
}

ucs_status_t uct_host_iface_init(uct_host_iface_t *iface,
                                 const uct_iface_ops_t *ops, uct_md_h md,
                                 uct_worker_h worker,
                                 const uct_iface_params_t *params,
                                 const uct_iface_config_t *config)
{
    const uct_host_ucx_t *ucx = uct_host_ucx_of_md(md);
    union {
        uct_iface_ops_t named;
        uct_host_func_t slots[sizeof(*ops) / sizeof(uct_host_func_t)];
    } all               = {*ops};
    bool has_stats_root = params->field_mask & UCT_IFACE_PARAM_FIELD_STATS_ROOT;
    int init_count      = 1;

    all.named.iface_is_reachable     = uct_host_is_reachable_v12;
    all.named.iface_progress_enable  = ucx->lib.progress_enable;
    all.named.iface_progress_disable = ucx->lib.progress_disable;
    for (size_t i = 0; i < sizeof(all.slots) / sizeof(all.slots[0]); ++i) {
        if (all.slots[i] == NULL) {
            all.slots[i] = ucx->lib.return_unsupported;
        }
    }

    /* Only a build with statistics takes the last two arguments. */
    return ucx->lib.base_iface_init(
            iface, ucx->lib.base_iface_class, &init_count, &all.named,
            ucx->internal_ops, md, worker, params, config,
            has_stats_root ? params->stats_root : NULL, ucx->transport->name);
}

void uct_host_iface_cleanup(uct_host_iface_t *iface)
{
    const uct_host_ucx_t *ucx = uct_host_ucx_of_md(iface->md);

    ucx->lib.progress_disable(&iface->super,
                              UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    ucx->lib.class_cleanup(ucx->lib.base_iface_class, iface, -1);
}
