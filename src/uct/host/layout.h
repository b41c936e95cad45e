/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * UCX's private structs, as far as the plugin touches them. Each is named after
 * its original. What moves between releases is found through release.h.
 */

#ifndef UCT_HOST_LAYOUT_H_
#define UCT_HOST_LAYOUT_H_

#include "libucx.h"

#include <string.h>

/* Room for a table of operations, or for the tail of a struct, of
 * any release */
#define UCT_HOST_MAX_OPS   24
#define UCT_HOST_TAIL_SIZE 256

typedef void (*uct_host_func_t)(void);

/* ucs_config_field_t. The parser's argument is its last word. */
typedef struct {
    const char *name;
    const char *default_value;
    const char *doc;
    size_t offset;
    void *read;
    void *write;
    void *clone;
    void *release;
    void *help;
    const void *tail[]; /* doc (since 1.17), arg */
} uct_host_config_field_t;

/* ucs_config_global_list_entry_t */
typedef struct {
    const char *name;
    const char *prefix;
    uct_host_config_field_t *table;
    size_t size;
} uct_host_config_entry_t;

/* uct_component_t: this head, two config entries, and the tail */
typedef struct {
    char name[UCT_COMPONENT_NAME_MAX];
    uct_host_func_t query_md_resources;
    uct_host_func_t md_open;
    uct_host_func_t cm_open;
    uct_host_func_t rkey_unpack;
    uct_host_func_t rkey_ptr;
    uct_host_func_t rkey_release;
    union {
        uct_host_func_t rkey_compare; /* Since 1.16 */
        uint8_t rest[UCT_HOST_TAIL_SIZE];
    };
} uct_host_component_t;

typedef struct {
    ucs_list_link_t tl_list;
    ucs_list_link_t list;
    uint64_t flags;
    uct_host_func_t md_vfs_init;
} uct_host_component_tail_t;

typedef ucs_status_t (*uct_host_iface_open_t)(uct_md_h md, uct_worker_h worker,
                                              const uct_iface_params_t *params,
                                              const uct_iface_config_t *config,
                                              uct_iface_h *iface_p);

/* uct_tl_t. Its list link follows the config entry. */
typedef struct {
    char name[UCT_TL_NAME_MAX];
    uct_host_func_t query_devices;
    uct_host_iface_open_t iface_open;
    uct_host_config_entry_t config;
    uint8_t rest[UCT_HOST_TAIL_SIZE];
} uct_host_tl_t;

/* The slots of uct_md_ops_t that have never moved */
enum {
    UCT_HOST_MD_CLOSE,
    UCT_HOST_MD_QUERY,
    UCT_HOST_MD_MEM_ALLOC,
    UCT_HOST_MD_MEM_FREE,
    UCT_HOST_MD_MEM_ADVISE,
    UCT_HOST_MD_MEM_REG,
    UCT_HOST_MD_MEM_DEREG,
    UCT_HOST_MD_MEM_QUERY,
    UCT_HOST_MD_MKEY_PACK
};

/* uct_iface_is_reachable_params_t. uct_ep_is_connected_params_t
 * starts alike. */
typedef struct {
    uint64_t field_mask;
    const uct_device_addr_t *device_addr;
    const uct_iface_addr_t *iface_addr;
    char *info_string;
    size_t info_string_length;
} uct_host_address_params_t;

enum {
    UCT_HOST_FIELD_DEVICE_ADDR        = UCS_BIT(0),
    UCT_HOST_FIELD_IFACE_ADDR         = UCS_BIT(1),
    UCT_HOST_FIELD_INFO_STRING        = UCS_BIT(2),
    UCT_HOST_FIELD_INFO_STRING_LENGTH = UCS_BIT(3)
};

static inline uct_host_config_entry_t *
uct_host_component_config(uct_host_component_t *component, unsigned index)
{
    const uct_host_release_t *release = uct_host.release;

    return (uct_host_config_entry_t *)((char *)component +
                                       release->component_md_config +
                                       (index * release->config_entry_size));
}

static inline uct_host_component_tail_t *
uct_host_component_tail(uct_host_component_t *component)
{
    return (uct_host_component_tail_t *)uct_host_component_config(component, 2);
}

/** The component that a link of UCX's list of components belongs to. */
static inline uct_host_component_t *uct_host_component_of(ucs_list_link_t *link)
{
    const uct_host_release_t *release = uct_host.release;

    return (uct_host_component_t *)((char *)link -
                                    offsetof(uct_host_component_tail_t, list) -
                                    (2 * release->config_entry_size) -
                                    release->component_md_config);
}

static inline uct_host_component_t *uct_host_find_component(const char *name)
{
    for (ucs_list_link_t *link             = uct_host.components->next;
         link != uct_host.components; link = link->next) {
        if (strcmp(uct_host_component_of(link)->name, name) == 0) {
            return uct_host_component_of(link);
        }
    }

    return NULL;
}

static inline uct_host_config_field_t *uct_host_config_field(void *table,
                                                             unsigned index)
{
    return (uct_host_config_field_t *)((char *)table +
                                       (index *
                                        uct_host.release->config_field_size));
}

/** Fill a table with an operation that answers UCS_ERR_UNSUPPORTED. */
static inline void uct_host_ops_init(uct_host_func_t *ops, size_t count)
{
    for (size_t slot = 0; slot < count; ++slot) {
        ops[slot] = uct_host.return_unsupported;
    }
}

static inline void uct_host_ops_set(uct_host_func_t *ops, int slot,
                                    uct_host_func_t func)
{
    if (slot != UCT_HOST_ABSENT) {
        ops[slot] = func;
    }
}

#endif
