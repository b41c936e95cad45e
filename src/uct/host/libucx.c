/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "libucx.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

/*
 * Before glibc 2.34 these two are in libdl, so ask for their first version, and
 * weakly: a process without libdl still starts, and it can have no UCX.
 */
#pragma weak dlopen
#pragma weak dlsym
XNS_OLDEST_GLIBC(dlopen);
XNS_OLDEST_GLIBC(dlsym);

#define UCT_HOST_IMPORT(_field, _name) \
    { \
        _name, (void **)&uct_host._field \
    }

static const struct {
    const char *name;
    void **address_p;
} uct_host_imports[] = {
        UCT_HOST_IMPORT(log_config, "ucs_global_opts"),
        UCT_HOST_IMPORT(log_dispatch, "ucs_log_dispatch"),
        UCT_HOST_IMPORT(config_sscanf_bool, "ucs_config_sscanf_bool"),
        UCT_HOST_IMPORT(class_cleanup, "ucs_class_call_cleanup_chain"),
        UCT_HOST_IMPORT(return_unsupported,
                        "ucs_empty_function_return_unsupported"),
        UCT_HOST_IMPORT(do_nothing, "ucs_empty_function"),
        UCT_HOST_IMPORT(components, "uct_components_list"),
        UCT_HOST_IMPORT(iface_config_table, "uct_iface_config_table"),
        UCT_HOST_IMPORT(base_iface_class, "uct_base_iface_t_class"),
        UCT_HOST_IMPORT(component_register, "uct_component_register"),
        UCT_HOST_IMPORT(tl_register, "uct_tl_register"),
        UCT_HOST_IMPORT(single_device_resource, "uct_single_device_resource"),
        UCT_HOST_IMPORT(query_single_md_resource,
                        "uct_md_query_single_md_resource"),
        UCT_HOST_IMPORT(base_iface_init, "uct_base_iface_t_init"),
        UCT_HOST_IMPORT(base_iface_query, "uct_base_iface_query"),
        UCT_HOST_IMPORT(base_iface_estimate_perf,
                        "uct_base_iface_estimate_perf"),
        UCT_HOST_IMPORT(progress_enable, "uct_base_iface_progress_enable"),
        UCT_HOST_IMPORT(progress_disable, "uct_base_iface_progress_disable"),
        UCT_HOST_IMPORT(param_am_alignment, "uct_iface_param_am_alignment"),
        UCT_HOST_IMPORT(handle_ep_err, "uct_iface_handle_ep_err")};

uct_host_t uct_host;

typedef struct {
    const char *stem;
    const char *path;
} uct_host_search_t;

/* Python wheels rename the libraries to libuct-HASH.so.0. */
static int uct_host_match_library(struct dl_phdr_info *info, size_t size,
                                  void *arg)
{
    uct_host_search_t *search = arg;
    const char *name          = basename(info->dlpi_name);
    size_t length             = strlen(search->stem);

    if ((strncmp(name, search->stem, length) != 0) ||
        ((name[length] != '.') && (name[length] != '-'))) {
        return 0;
    }

    search->path = info->dlpi_name;
    return 1;
}

/* An MPI may have loaded UCX with RTLD_LOCAL. The handle is never closed, as
 * UCX must outlive the component that we have linked into its lists. */
static void *uct_host_open_loaded(const char *stem)
{
    uct_host_search_t search = {.stem = stem};

    return dl_iterate_phdr(uct_host_match_library, &search)
                   ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD)
                   : NULL;
}

void *uct_host_own_symbol(const char *name)
{
    static void *libuct;

    if (libuct == NULL) {
        libuct = uct_host_open_loaded("libuct");
    }

    return (libuct != NULL) ? dlsym(libuct, name) : NULL;
}

/* The global scope comes first: the program may hold the live copy of a
 * variable, and a sanitizer or a profiler its own version of a function. */
void *uct_host_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);

    return (symbol != NULL) ? symbol : uct_host_own_symbol(name);
}

/* Only libucp states a version, and a program may use libuct without it. */
static int uct_host_check_version(const uct_host_release_t *release,
                                  xns_error_t *error)
{
    void (*get_version)(unsigned *major, unsigned *minor, unsigned *patch);
    unsigned major, minor, patch;
    void *libucp;

    get_version = dlsym(RTLD_DEFAULT, "ucp_get_version");
    if ((get_version == NULL) &&
        ((libucp = uct_host_open_loaded("libucp")) != NULL)) {
        get_version = dlsym(libucp, "ucp_get_version");
    }

    if (get_version != NULL) {
        get_version(&major, &minor, &patch);
        if ((release == NULL) || (major != 1) || (minor != release->minor)) {
            return xns_error_set(error, ENOTSUP, "it is version %u.%u.%u",
                                 major, minor, patch);
        }
    }

    return (release != NULL)
                   ? 0
                   : xns_error_set(error, ENOTSUP, "it is older or newer");
}

int uct_host_load(xns_error_t *error)
{
    const uct_host_release_t *release = NULL;
    int ret;

    for (const uct_host_release_t *row = uct_host_releases; row->marker != NULL;
         ++row) {
        if (uct_host_own_symbol(row->marker) != NULL) {
            release = row;
        }
    }

    if (uct_host_own_symbol(UCT_HOST_NEWER_MARKER) != NULL) {
        release = NULL;
    }

    ret = uct_host_check_version(release, error);
    if (ret < 0) {
        return ret;
    }

    for (size_t i = 0;
         i < sizeof(uct_host_imports) / sizeof(uct_host_imports[0]); ++i) {
        *uct_host_imports[i].address_p =
                uct_host_symbol(uct_host_imports[i].name);
        if (*uct_host_imports[i].address_p == NULL) {
            return xns_error_set(error, ENOTSUP, "it lacks %s",
                                 uct_host_imports[i].name);
        }
    }

    uct_host.release = release;
    return 0;
}
