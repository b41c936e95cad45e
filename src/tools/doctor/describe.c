/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "describe.h"

#include "ucs/sys/creds.h"
#include "ucs/shm/dir.h"

#include <inttypes.h>
#include <linux/seccomp.h>

static json_object *xns_describe_number(bool known, uint64_t number)
{
    return known ? json_object_new_int64(number) : NULL;
}

static json_object *xns_describe_answer(xns_answer_t answer)
{
    return xns_json_text(xns_answer_name(answer));
}

static json_object *xns_describe_boot_id(const uint64_t id[2])
{
    if ((id[0] | id[1]) == 0) {
        return NULL;
    }

    return xns_json_printf("%08x-%04x-%04x-%04x-%012" PRIx64,
                           (uint32_t)(id[0] >> 32), (uint16_t)(id[0] >> 16),
                           (uint16_t)id[0], (uint16_t)(id[1] >> 48),
                           id[1] & UINT64_C(0xffffffffffff));
}

static json_object *xns_describe_namespaces(const xns_identity_t *identity)
{
    json_object *namespaces = json_object_new_object();

    for (int type = 0; type < XNS_NS_LAST; ++type) {
        xns_json_set(namespaces, xns_ns_name(type),
                     xns_describe_number(identity->ns[type] != 0,
                                         identity->ns[type]));
    }

    return namespaces;
}

static json_object *xns_describe_ids(const xns_identity_t *identity,
                                     xns_id_kind_t kind)
{
    static const char *const roles[] = {"real", "effective", "saved", "fs"};
    const uint64_t *ids              = identity->creds.ids[kind];
    uint64_t inside     = xns_id_inside(identity, kind, ids[XNS_ID_EFFECTIVE]);
    json_object *object = json_object_new_object();

    for (int role = 0; role < XNS_ID_ROLE_LAST; ++role) {
        xns_json_set(object, roles[role], json_object_new_int64(ids[role]));
    }

    xns_json_set(object, "inside",
                 xns_describe_number(inside < XNS_ID_UNMAPPED, inside));
    return object;
}

static json_object *xns_describe_map(const xns_id_map_t *map)
{
    json_object *extents = json_object_new_array();

    for (uint64_t i = 0; i < map->count; ++i) {
        json_object_array_add(extents, xns_json_printf("%" PRIu64 ":%" PRIu64
                                                       ":%" PRIu64,
                                                       map->extents[i].inside,
                                                       map->extents[i].outside,
                                                       map->extents[i].length));
    }

    return extents;
}

static json_object *xns_describe_capabilities(const xns_credentials_t *creds)
{
    json_object *object = json_object_new_object();

    xns_json_set(object, "permitted",
                 xns_json_printf("%#" PRIx64, creds->cap_permitted));
    xns_json_set(object, "effective",
                 xns_json_printf("%#" PRIx64, creds->cap_effective));
    return object;
}

static json_object *xns_describe_dir(const xns_target_t *target)
{
    const xns_dir_view_t *dir = &target->identity->dir;
    json_object *object       = json_object_new_object();

    xns_json_set(object, "path", xns_json_text(target->dir));
    xns_json_set(object, "found", xns_describe_answer(dir->found));
    if (dir->found != XNS_YES) {
        return object;
    }

    xns_json_set(
            object, "id",
            xns_json_printf("%" PRIu64 ":%" PRIu64, dir->device, dir->inode));
    xns_json_set(object, "on",
                 xns_json_text((dir->fs_kind == XNS_FS_MEMORY) ? "memory"
                               : (dir->fs_kind == XNS_FS_DISK) ? "disk"
                                                               : "network"));
    xns_json_set(object, "free_bytes", json_object_new_int64(dir->free_bytes));
    xns_json_set(object, "writable",
                 xns_describe_answer(
                         xns_and(dir->may_create, xns_known(!dir->read_only))));
    return object;
}

json_object *xns_describe(const xns_target_t *target)
{
    const xns_identity_t *id = target->identity;
    json_object *object      = json_object_new_object();

    xns_json_set(object, "pid", json_object_new_int64(id->pid));
    xns_json_set(object, "boot_id", xns_describe_boot_id(id->boot_id));
    xns_json_set(object, "namespaces", xns_describe_namespaces(id));
    xns_json_set(object, "uid", xns_describe_ids(id, XNS_UID));
    xns_json_set(object, "gid", xns_describe_ids(id, XNS_GID));
    xns_json_set(object, "uid_map", xns_describe_map(&id->maps[XNS_UID]));
    xns_json_set(object, "gid_map", xns_describe_map(&id->maps[XNS_GID]));
    xns_json_set(object, "capabilities", xns_describe_capabilities(&id->creds));
    xns_json_set(object, "dumpable", xns_describe_answer(id->creds.dumpable));
    xns_json_set(object, "seccomp",
                 xns_describe_answer(
                         xns_known(id->seccomp != SECCOMP_MODE_DISABLED)));
    xns_json_set(object, "ptrace_scope",
                 xns_describe_number(id->yama != XNS_YAMA_UNKNOWN, id->yama));
    xns_json_set(object, "hidepid",
                 xns_describe_answer(xns_known(id->procfs.hidepid)));
    xns_json_set(object, "directory", xns_describe_dir(target));
    xns_json_set(object, "not_allowed_to_read",
                 xns_json_strings(target->unread));
    return object;
}
