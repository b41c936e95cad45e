/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * UCX's private structs, as far as the plugin touches them. Each is named after
 * its original. What moves between releases is in uct_host_layout_t.
 */

#ifndef UCT_HOST_LAYOUT_H_
#define UCT_HOST_LAYOUT_H_

#include "libucx.h"

#include <string.h>

/* Room for a table of operations, or for the tail of a struct, of
 * any release */
#define UCT_HOST_MAX_OPS   24
#define UCT_HOST_TAIL_SIZE 256

/* A slot or a word that this copy of UCX does not have */
#define UCT_HOST_ABSENT (-1)

typedef void (*uct_host_func_t)(void);

/* Words in the struct that a memory domain's query fills. The other fields lie
 * next to these. */
typedef struct {
    int flags;
    int last_reg_types; /* Of reg, reg_nonblock and cache_mem_types */
    int alloc_types;
    int rkey_size;
} uct_host_md_words_t;

/** What has been measured in one copy of UCX */
typedef struct {
    size_t component_head_size;
    size_t config_entry_size;
    size_t config_field_size;

    /* Slots in uct_iface_internal_ops_t; vfs_refresh follows estimate_perf */
    struct {
        int query_v2;
        int estimate_perf;
        int is_reachable;
        int ep_is_connected;
    } slot;
    bool perf_has_path_bandwidth;

    uct_host_md_words_t md_words;
    int reg_alignment_word;
    int sockaddr_slot; /* is_sockaddr_accessible, in uct_md_ops_t */

    /* Arguments that later releases have added */
    bool mem_alloc_has_device;
    bool mem_reg_has_params;
    bool mkey_pack_has_params;
    bool mkey_pack_has_range;
    bool rkey_unpack_has_params;
} uct_host_layout_t;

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

/* ucs_config_global_list_entry_t. Since 1.15 a word of flags follows. */
typedef struct {
    const char *name;
    const char *prefix;
    uct_host_config_field_t *table;
    size_t size;
    ucs_list_link_t list;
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

#define UCT_HOST_CPU_SET_WORDS 16

/* uct_md_mem_reg_params_t */
typedef struct {
    uint64_t field_mask;
    uint64_t flags;
} uct_host_reg_params_t;

#define UCT_HOST_REG_FIELD_FLAGS UCS_BIT(0)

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
        ucs_linear_func_t latency_v12;
        struct {
            uct_ppn_bandwidth_t path_bandwidth;
            ucs_linear_func_t latency_v19;
        };
    };
} uct_host_perf_attr_t;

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
uct_host_component_config(const uct_host_layout_t *layout,
                          uct_host_component_t *component, unsigned index)
{
    return (uct_host_config_entry_t *)((char *)component +
                                       layout->component_head_size +
                                       (index * layout->config_entry_size));
}

static inline uct_host_component_tail_t *
uct_host_component_tail(const uct_host_layout_t *layout,
                        uct_host_component_t *component)
{
    return (uct_host_component_tail_t *)uct_host_component_config(layout,
                                                                  component, 2);
}

/** The component of that name in a list of components, or NULL. */
static inline uct_host_component_t *
uct_host_component_find(const uct_host_layout_t *layout, ucs_list_link_t *list,
                        const char *name)
{
    size_t link_offset = layout->component_head_size +
                         (2 * layout->config_entry_size) +
                         offsetof(uct_host_component_tail_t, list);

    for (ucs_list_link_t *link = list->next; link != list; link = link->next) {
        uct_host_component_t *component = (void *)((char *)link - link_offset);

        if (strcmp(component->name, name) == 0) {
            return component;
        }
    }

    return NULL;
}

static inline ucs_list_link_t *uct_host_tl_link(const uct_host_layout_t *layout,
                                                uct_host_tl_t *tl)
{
    return (ucs_list_link_t *)((char *)&tl->config + layout->config_entry_size);
}

/** The first transport of a component, or NULL. */
static inline uct_host_tl_t *
uct_host_component_tl(const uct_host_layout_t *layout,
                      uct_host_component_t *component)
{
    ucs_list_link_t *tls = &uct_host_component_tail(layout, component)->tl_list;

    return ucs_list_is_empty(tls)
                   ? NULL
                   : (uct_host_tl_t *)((char *)tls->next -
                                       layout->config_entry_size -
                                       offsetof(uct_host_tl_t, config));
}

static inline uct_host_config_field_t *
uct_host_config_field(const uct_host_layout_t *layout, void *table,
                      unsigned index)
{
    return (uct_host_config_field_t *)((char *)table +
                                       (index * layout->config_field_size));
}

static inline void uct_host_ops_init(uct_host_func_t *ops, size_t count,
                                     uct_host_func_t func)
{
    for (size_t slot = 0; slot < count; ++slot) {
        ops[slot] = func;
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
