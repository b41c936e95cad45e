/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"
#include "stock.h"

#include <pthread.h>

typedef int (*uct_host_is_reachable_t)(uct_iface_h iface,
                                       const uct_host_address_params_t *params);

typedef struct {
    const char *name;
    unsigned fixed_in;
    pid_t (*pid_of)(const uct_iface_addr_t *addr); /* 0 if it uses none */

    /* The transport's own */
    uct_host_iface_open_t open;
    uct_iface_is_reachable_func_t is_reachable_v13;
    uct_host_is_reachable_t is_reachable_v16;

    uct_host_func_t internal_ops[UCT_HOST_MAX_OPS];
} uct_host_stock_t;

static pthread_mutex_t uct_host_stock_lock = PTHREAD_MUTEX_INITIALIZER;
static const uct_host_veto_t *uct_host_veto;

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
static uct_host_stock_t uct_host_stocks[] = {
        {.name = "posix", .fixed_in = 22, .pid_of = uct_host_posix_pid},
        {.name = "cma", .fixed_in = 16, .pid_of = uct_host_cma_pid}};

static uct_host_stock_t *uct_host_stock_of(uct_iface_h iface)
{
    return ucs_container_of(((uct_host_iface_t *)iface)->internal_ops,
                            uct_host_stock_t, internal_ops);
}

static bool uct_host_stock_allows(const uct_host_stock_t *stock,
                                  const uct_iface_addr_t *addr,
                                  xns_error_t *reason)
{
    pid_t pid = (addr != NULL) ? stock->pid_of(addr) : 0;

    return (pid == 0) || uct_host_veto->allows(pid, reason);
}

static int uct_host_stock_reaches_v13(uct_iface_h iface,
                                      const uct_device_addr_t *device_addr,
                                      const uct_iface_addr_t *iface_addr)
{
    const uct_host_stock_t *stock = uct_host_stock_of(iface);

    return stock->is_reachable_v13(iface, device_addr, iface_addr) &&
           uct_host_stock_allows(stock, iface_addr, NULL);
}

/* The veto comes first: posix logs an error when its own probe fails. */
static int uct_host_stock_reaches_v16(uct_iface_h iface,
                                      const uct_host_address_params_t *params)
{
    const uct_host_stock_t *stock = uct_host_stock_of(iface);
    xns_error_t reason;

    if ((params->field_mask & UCT_HOST_FIELD_IFACE_ADDR) &&
        !uct_host_stock_allows(stock, params->iface_addr, &reason)) {
        uct_host_explain(params, reason.text);
        return 0;
    }

    return stock->is_reachable_v16(iface, params);
}

/* Up to 1.15 the newer reachability call leads to the older; then
 * vice versa. */
static void uct_host_stock_hook(uct_host_stock_t *stock,
                                uct_host_iface_t *iface)
{
    const uct_host_release_t *release = uct_host.release;
    const uct_host_func_t *own_ops    = iface->internal_ops;

    pthread_mutex_lock(&uct_host_stock_lock);
    if (stock->is_reachable_v13 == NULL) {
        stock->is_reachable_v13 = iface->super.ops.iface_is_reachable;
        memcpy(stock->internal_ops, own_ops,
               release->slot.count * sizeof(*own_ops));
        if (uct_host_since(16)) {
            stock->is_reachable_v16 = (uct_host_is_reachable_t)
                    own_ops[release->slot.is_reachable];
            stock->internal_ops[release->slot.is_reachable] =
                    (uct_host_func_t)uct_host_stock_reaches_v16;
        }
    }
    pthread_mutex_unlock(&uct_host_stock_lock);

    iface->internal_ops = stock->internal_ops;
    if (!uct_host_since(16)) {
        iface->super.ops.iface_is_reachable = uct_host_stock_reaches_v13;
    }
}

static ucs_status_t uct_host_stock_open(uct_md_h md, uct_worker_h worker,
                                        const uct_iface_params_t *params,
                                        const uct_iface_config_t *config,
                                        uct_iface_h *iface_p)
{
    const uct_host_component_t *component = ((uct_host_md_t *)md)->component;
    uct_host_stock_t *stock               = uct_host_stocks;
    ucs_status_t status;

    while (strcmp(stock->name, component->name) != 0) {
        ++stock;
    }

    status = stock->open(md, worker, params, config, iface_p);
    if (status == UCS_OK) {
        uct_host_stock_hook(stock, (uct_host_iface_t *)*iface_p);
        uct_host_veto->iface_opened();
    }

    return status;
}

/* Each of these components has one transport. */
static void uct_host_stock_intercept(uct_host_stock_t *stock)
{
    uct_host_component_t *component = uct_host_find_component(stock->name);
    ucs_list_link_t *tls;
    uct_host_tl_t *tl;

    if (uct_host_since(stock->fixed_in) || (component == NULL) ||
        (stock->open != NULL)) {
        return;
    }

    tls = &uct_host_component_tail(component)->tl_list;
    if (!ucs_list_is_empty(tls)) {
        tl             = ucs_container_of((char *)tls->next -
                                                  uct_host.release->config_entry_size,
                                          uct_host_tl_t, config);
        stock->open    = tl->iface_open;
        tl->iface_open = uct_host_stock_open;
    }
}

void uct_host_stock_veto(const uct_host_veto_t *veto)
{
    pthread_mutex_lock(&uct_host_stock_lock);
    uct_host_veto = veto;
    for (size_t i = 0; i < sizeof(uct_host_stocks) / sizeof(uct_host_stocks[0]);
         ++i) {
        uct_host_stock_intercept(&uct_host_stocks[i]);
    }
    pthread_mutex_unlock(&uct_host_stock_lock);
}
