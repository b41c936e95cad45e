/* SPDX-License-Identifier: BSD-3-Clause */

/* The image's own UCX and libibverbs. Runs in a child that exits at once. */

#include "config.h"
#include "ucs/sys/compat.h"

#include "probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <uct/api/uct.h>

/* By the global scope, where a preloaded plugin comes first */
#define XNS_SYMBOL(_name) ((__typeof__(_name) *)dlsym(RTLD_DEFAULT, #_name))

XNS_OLDEST_GLIBC(dlopen);
XNS_OLDEST_GLIBC(dlsym);

static bool xns_probe_load(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_GLOBAL) != NULL;
}

void xns_probe_load_libraries(FILE *reply)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    uct_component_h *components;
    unsigned count;

    if (xns_probe_load("libucp.so.0") &&
        (XNS_SYMBOL(uct_query_components)(&components, &count) == UCS_OK)) {
        fputs(XNS_COMPONENTS_KEY, reply);
        for (unsigned i = 0; i < count; ++i) {
            if (XNS_SYMBOL(uct_component_query)(components[i], &attr) ==
                UCS_OK) {
                fprintf(reply, " %s", attr.name);
            }
        }
        fputs(" \n", reply);
    }

    xns_probe_load("libmpi.so.40");
}

static int xns_probe_use_device(struct ibv_context *context)
{
    errno = EIO;
    return (XNS_SYMBOL(ibv_alloc_pd)(context) != NULL) ? 0 : errno;
}

/* The kernel refuses write(), but not ioctl(), from any credentials other than
 * those that opened the device; and fork() makes new ones. */
static int xns_probe_use_device_after_fork(struct ibv_context *context)
{
    pid_t child = fork();

    if (child == 0) {
        _exit(xns_probe_use_device(context));
    }

    return xns_probe_wait(child);
}

int xns_probe_verbs(FILE *reply)
{
    struct ibv_context *context;
    struct ibv_device **device;
    int before;

    if (!xns_probe_load("libibverbs.so.1")) {
        return ELIBACC;
    }

    for (device = XNS_SYMBOL(ibv_get_device_list)(NULL);
         (device != NULL) && (*device != NULL); ++device) {
        errno   = EIO;
        context = XNS_SYMBOL(ibv_open_device)(*device);
        before  = (context != NULL) ? xns_probe_use_device(context) : errno;
        fprintf(reply, "%s %d %d\n", XNS_SYMBOL(ibv_get_device_name)(*device),
                before,
                (before == 0) ? xns_probe_use_device_after_fork(context) : 0);
    }

    return 0;
}
