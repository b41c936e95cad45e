/* SPDX-License-Identifier: BSD-3-Clause */

/* What differs between the UCX releases that the plugin knows. */

#ifndef UCT_HOST_RELEASE_H_
#define UCT_HOST_RELEASE_H_

#include <stddef.h>
#include <stdint.h>

#define UCT_HOST_OLDEST_MINOR 13
#define UCT_HOST_NEWEST_MINOR 22

/* A function that libuct exports only after the newest release known */
#define UCT_HOST_NEWER_MARKER "uct_ep_get_sgl_zcopy"

#define UCT_HOST_ABSENT (-1)

typedef struct uct_host_release {
    unsigned minor;

    /* libuct has no version call: this function of it first ships here. */
    const char *marker;

    /* Sizes in bytes */
    uint8_t config_entry_size;
    uint8_t config_field_size;

    /* Offset in uct_component_t at which its fixed head ends */
    uint8_t component_md_config;

    /* Slots in uct_iface_internal_ops_t; vfs_refresh follows estimate_perf */
    struct {
        int8_t count;
        int8_t query_v2;
        int8_t estimate_perf;
        int8_t is_reachable;
        int8_t ep_is_connected;
    } slot;

    /* Words in the struct that a memory domain's query fills */
    struct {
        int8_t flags;
        int8_t alloc_types;
        int8_t rkey_size;
    } md_attr;
} uct_host_release_t;

/** Oldest first, and then a row with no marker. */
extern const uct_host_release_t uct_host_releases[];

#endif
