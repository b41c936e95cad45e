/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <stdio.h>

/* uct_perf_attr_t */
typedef struct {
    uint64_t field_mask;
    int operation;
    ucs_memory_type_t memory_types[2];
    ucs_sys_device_t sys_devices[2];
    double send_pre_overhead;
    double send_post_overhead;
    double recv_overhead;
    uct_ppn_bandwidth_t bandwidth;
    union {
        ucs_linear_func_t latency_v13;
        struct {
            uct_ppn_bandwidth_t path_bandwidth;
            ucs_linear_func_t latency_v19;
        };
    };
} uct_host_perf_attr_t;

#define UCT_HOST_PERF_FIELD_OPERATION UCS_BIT(0)

/* Values of uct_ep_operation_t */
enum {
    UCT_HOST_EP_OP_AM_SHORT  = 0,
    UCT_HOST_EP_OP_AM_BCOPY  = 1,
    UCT_HOST_EP_OP_AM_ZCOPY  = 2,
    UCT_HOST_EP_OP_PUT_ZCOPY = 5,
    UCT_HOST_EP_OP_GET_ZCOPY = 8
};

static uct_host_func_t uct_host_internal_ops[UCT_HOST_MAX_OPS];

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
    ucs_status_t status = uct_host.base_iface_estimate_perf(iface, attr);
    const uct_host_cost_t *cost;

    if ((status != UCS_OK) ||
        !(attr->field_mask & UCT_HOST_PERF_FIELD_OPERATION)) {
        return status;
    }

    cost = &uct_host_transport->costs[uct_host_op_of(attr->operation)];
    attr->send_pre_overhead = cost->send_overhead;
    attr->recv_overhead     = cost->recv_overhead;
    attr->bandwidth         = (uct_ppn_bandwidth_t){cost->bandwidth, 0};
    if (uct_host_since(19)) {
        attr->path_bandwidth = attr->bandwidth;
        attr->latency_v19    = ucs_linear_func_make(cost->latency, 0);
    } else {
        attr->latency_v13 = ucs_linear_func_make(cost->latency, 0);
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

    if (uct_host_transport->iface_is_reachable(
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

static int uct_host_is_reachable_v13(uct_iface_h iface,
                                     const uct_device_addr_t *device_addr,
                                     const uct_iface_addr_t *iface_addr)
{
    xns_error_t reason;

    return uct_host_transport->iface_is_reachable(iface, device_addr,
                                                  iface_addr, &reason);
}

static int uct_host_ep_is_connected(uct_ep_h ep,
                                    const uct_host_address_params_t *params)
{
    return (params->field_mask & UCT_HOST_FIELD_IFACE_ADDR) &&
           (params->iface_addr != NULL) &&
           uct_host_transport->ep_is_connected(ep, params->iface_addr);
}

void uct_host_iface_adapt(void)
{
    const uct_host_release_t *release = uct_host.release;
    uct_host_func_t *ops              = uct_host_internal_ops;

    uct_host_ops_init(ops, UCT_HOST_MAX_OPS);
    ops[release->slot.estimate_perf] = (uct_host_func_t)uct_host_estimate_perf;
    ops[release->slot.estimate_perf + 1] = uct_host.do_nothing;
    uct_host_ops_set(ops, release->slot.query_v2,
                     uct_host_symbol("uct_iface_base_query_v2"));
    uct_host_ops_set(ops, release->slot.is_reachable,
                     (uct_host_func_t)uct_host_is_reachable_v15);
    uct_host_ops_set(ops, release->slot.ep_is_connected,
                     (uct_host_func_t)uct_host_ep_is_connected);
}

ucs_status_t uct_host_iface_init(uct_host_iface_t *iface,
                                 const uct_iface_ops_t *ops, uct_md_h md,
                                 uct_worker_h worker,
                                 const uct_iface_params_t *params,
                                 const uct_iface_config_t *config)
{
    union {
        uct_iface_ops_t named;
        uct_host_func_t slots[sizeof(*ops) / sizeof(uct_host_func_t)];
    } all               = {*ops};
    bool has_stats_root = params->field_mask & UCT_IFACE_PARAM_FIELD_STATS_ROOT;
    int init_count      = 1;

    all.named.iface_is_reachable     = uct_host_is_reachable_v13;
    all.named.iface_progress_enable  = uct_host.progress_enable;
    all.named.iface_progress_disable = uct_host.progress_disable;
    for (size_t i = 0; i < sizeof(all.slots) / sizeof(all.slots[0]); ++i) {
        if (all.slots[i] == NULL) {
            all.slots[i] = uct_host.return_unsupported;
        }
    }

    /* Only a build with statistics takes the last two arguments. */
    return uct_host.base_iface_init(
            iface, uct_host.base_iface_class, &init_count, &all.named,
            uct_host_internal_ops, md, worker, params, config,
            has_stats_root ? params->stats_root : NULL,
            uct_host_transport->name);
}

void uct_host_iface_cleanup(uct_host_iface_t *iface)
{
    uct_host.progress_disable(&iface->super,
                              UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    uct_host.class_cleanup(uct_host.base_iface_class, iface, -1);
}
