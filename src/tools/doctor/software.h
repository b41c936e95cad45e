/* SPDX-License-Identifier: BSD-3-Clause */

/* What a target has of UCX, the plugin and RDMA. */

#ifndef XNS_SOFTWARE_H_
#define XNS_SOFTWARE_H_

#include "target.h"

#define XNS_PLUGIN_STEM "libuct_xns"

/** The version of the UCX that it has loaded, or NULL. */
char *xns_ucx_release(xns_target_t *target);

/** For a probe, whether UCX lists it; otherwise, whether it is mapped. */
xns_answer_t xns_plugin_is_loaded(xns_target_t *target);

/** Whether LD_PRELOAD names it, and so it makes its settings. */
bool xns_plugin_is_preloaded(const xns_target_t *target);

/** Names: for a probe, as libibverbs lists them; otherwise from sysfs. */
GPtrArray *xns_rdma_devices(xns_target_t *target);

typedef struct {
    int library; /* Each is 0 or an errno value; ENODEV: it is not listed */
    int use;
    int use_after_fork;
} xns_verbs_result_t;

/** What a probe's libibverbs made of a device. */
xns_verbs_result_t xns_verbs_result(xns_target_t *target, const char *device);

#endif
