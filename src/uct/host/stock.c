/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"
#include "stock.h"

#include "ucs/arch/cpu.h"

#include <pthread.h>
#include <stdlib.h>

typedef int (*uct_host_is_reachable_t)(uct_iface_h iface,
                                       const uct_host_address_params_t *params);

typedef struct {
    const char *name;
    unsigned fixed_in;
    pid_t (*pid_of)(const uct_iface_addr_t *addr); /* 0 if it uses none */
} uct_host_stock_type_t;

/* Such a transport in one copy of UCX */
typedef struct uct_host_stock {
    struct uct_host_stock *next;
    const uct_host_stock_type_t *type;
    const uct_host_veto_t *veto;
    const uct_host_component_t *component;
    int is_reachable_slot;

    /* The transport's own */
    uct_host_iface_open_t open;
    uct_iface_is_reachable_func_t is_reachable_v12;
    uct_host_is_reachable_t is_reachable_v15;

    uct_host_func_t internal_ops[UCT_HOST_MAX_OPS];
} uct_host_stock_t;

static pthread_mutex_t uct_host_stock_lock = PTHREAD_MUTEX_INITIALIZER;
static uct_host_stock_t *uct_host_stocks;

/* A segment id: the top bit means /proc/PID/fd, and the low 30 are the pid. */
static pid_t uct_host_posix_pid(const uct_iface_addr_t *addr)
{
    uint64_t id;

    memcpy(&id, addr, sizeof(id));
    return (id & UCS_BIT(63)) ? (id & UCS_MASK(30)) : 0;
}

/* The top bit says that a namespace follows. */
static pid_t uct_host_cma_pid(const uct_iface_addr_t *addr)
{
    uint32_t id;

    memcpy(&id, addr, sizeof(id));
    return id & UCS_MASK(31);
}

/* Both probe from 1.16 on, but posix logs errors while it does, up to 1.21. */
static const uct_host_stock_type_t uct_host_stock_types[] = {
        {.name = "posix", .fixed_in = 22, .pid_of = uct_host_posix_pid},
        {.name = "cma", .fixed_in = 16, .pid_of = uct_host_cma_pid}};

/* The caller holds the lock. */
static uct_host_stock_t *uct_host_stock_find(const void *component)
{
    uct_host_stock_t *stock = uct_host_stocks;

    while ((stock != NULL) && (stock->component != component)) {
        stock = stock->next;
    }

    return stock;
}

static uct_host_stock_t *uct_host_stock_of(uct_iface_h iface)
{
    return ucs_container_of(((uct_host_iface_t *)iface)->internal_ops,
                            uct_host_stock_t, internal_ops);
}

static bool uct_host_stock_allows(const uct_host_stock_t *stock,
                                  const uct_iface_addr_t *addr,
                                  xns_error_t *reason)
{
    pid_t pid = (addr != NULL) ? stock->type->pid_of(addr) : 0;

    return (pid == 0) || stock->veto->allows(pid, reason);
}

static int uct_host_stock_reaches_v12(uct_iface_h iface,
                                      const uct_device_addr_t *device_addr,
                                      const uct_iface_addr_t *iface_addr)
{
    const uct_host_stock_t *stock = uct_host_stock_of(iface);

    return stock->is_reachable_v12(iface, device_addr, iface_addr) &&
           uct_host_stock_allows(stock, iface_addr, NULL);
}

/* The veto comes first: posix logs an error when its own probe fails. */
static int uct_host_stock_reaches_v15(uct_iface_h iface,
                                      const uct_host_address_params_t *params)
{
    const uct_host_stock_t *stock = uct_host_stock_of(iface);
    xns_error_t reason;

    if ((params->field_mask & UCT_HOST_FIELD_IFACE_ADDR) &&
        !uct_host_stock_allows(stock, params->iface_addr, &reason)) {
        uct_host_explain(params, reason.text);
        return 0;
    }

    return stock->is_reachable_v15(iface, params);
}

/* The caller holds the lock. The table's length cannot be measured, so take
 * what follows it too: UCX calls only the slots that it has. */
static void uct_host_stock_copy_ops(uct_host_stock_t *stock,
                                    const uct_host_iface_t *iface)
{
    const uct_host_func_t *own_ops = iface->internal_ops;
    size_t size                    = uct_host_loaded_bytes(own_ops);
    int slot                       = stock->is_reachable_slot;

    stock->is_reachable_v12 = iface->super.ops.iface_is_reachable;
    memcpy(stock->internal_ops, own_ops,
           xns_min(size, sizeof(stock->internal_ops)));
    if (slot != UCT_HOST_ABSENT) {
        stock->is_reachable_v15   = (uct_host_is_reachable_t)own_ops[slot];
        stock->internal_ops[slot] = (uct_host_func_t)uct_host_stock_reaches_v15;
    }
}

/* One reachability call leads to the other, and which comes first changed
 * between two releases. So both ask. */
static void uct_host_stock_hook(uct_host_stock_t *stock,
                                uct_host_iface_t *iface)
{
    pthread_mutex_lock(&uct_host_stock_lock);
    if (stock->is_reachable_v12 == NULL) {
        uct_host_stock_copy_ops(stock, iface);
    }
    pthread_mutex_unlock(&uct_host_stock_lock);

    iface->internal_ops                 = stock->internal_ops;
    iface->super.ops.iface_is_reachable = uct_host_stock_reaches_v12;
}

static ucs_status_t uct_host_stock_open(uct_md_h md, uct_worker_h worker,
                                        const uct_iface_params_t *params,
                                        const uct_iface_config_t *config,
                                        uct_iface_h *iface_p)
{
    uct_host_stock_t *stock;
    ucs_status_t status;

    pthread_mutex_lock(&uct_host_stock_lock);
    stock = uct_host_stock_find(((uct_host_md_t *)md)->component);
    pthread_mutex_unlock(&uct_host_stock_lock);

    status = stock->open(md, worker, params, config, iface_p);
    if (status == UCS_OK) {
        uct_host_stock_hook(stock, (uct_host_iface_t *)*iface_p);
        stock->veto->iface_opened();
    }

    return status;
}

/* The caller holds the lock. Each of these components has one transport. */
static void uct_host_stock_intercept(const uct_host_ucx_t *ucx,
                                     const uct_host_stock_type_t *type,
                                     const uct_host_veto_t *veto)
{
    uct_host_component_t *component = uct_host_component_find(
            &ucx->layout, ucx->lib.components, type->name);
    uct_host_stock_t *stock;
    uct_host_tl_t *tl;

    if (!uct_host_lib_may_predate(&ucx->lib, type->fixed_in) ||
        (component == NULL) || (uct_host_stock_find(component) != NULL)) {
        return;
    }

    tl    = uct_host_component_tl(&ucx->layout, component);
    stock = (tl != NULL) ? malloc(sizeof(*stock)) : NULL;
    if (stock == NULL) {
        return;
    }

    *stock = (uct_host_stock_t){.next      = uct_host_stocks,
                                .type      = type,
                                .veto      = veto,
                                .component = component,
                                .is_reachable_slot =
                                        ucx->layout.slot.is_reachable,
                                .open = tl->iface_open};

    uct_host_stocks = stock;
    tl->iface_open  = uct_host_stock_open;
}

void uct_host_stock_veto(const uct_host_ucx_t *ucx, const uct_host_veto_t *veto)
{
    pthread_mutex_lock(&uct_host_stock_lock);
    for (size_t i = 0;
         i < sizeof(uct_host_stock_types) / sizeof(uct_host_stock_types[0]);
         ++i) {
        uct_host_stock_intercept(ucx, &uct_host_stock_types[i], veto);
    }
    pthread_mutex_unlock(&uct_host_stock_lock);
}
