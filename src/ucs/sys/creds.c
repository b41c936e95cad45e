/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "compat.h"

#include "creds.h"

#include <linux/capability.h>

/* The overflow id stands for every id that a namespace lacks, and itself. */
static bool xns_id_is_vague(const xns_identity_t *identity, xns_id_kind_t kind,
                            uint64_t id, uint64_t ns)
{
    return (id == identity->overflow[kind]) && (ns != XNS_INITIAL_USER_NS);
}

uint64_t xns_id_inside(const xns_identity_t *identity, xns_id_kind_t kind,
                       uint64_t id)
{
    const xns_id_map_t *map = &identity->maps[kind];
    uint64_t offset;

    if ((identity->ns[XNS_NS_USER] == identity->viewer) ||
        (id >= XNS_ID_UNMAPPED)) {
        return id;
    }

    if ((identity->ns[XNS_NS_USER] == 0) ||
        xns_id_is_vague(identity, kind, id, identity->viewer)) {
        return XNS_ID_UNKNOWN;
    }

    for (uint64_t i = 0; i < map->count; ++i) {
        offset = id - map->extents[i].outside;
        if (offset < map->extents[i].length) {
            return map->extents[i].inside + offset;
        }
    }

    return map->complete ? XNS_ID_UNMAPPED : XNS_ID_UNKNOWN;
}

/* What the user namespace @a ns calls an id */
static uint64_t xns_id_in(uint64_t ns, const xns_identity_t *identity,
                          xns_id_kind_t kind, uint64_t id)
{
    if (ns == 0) {
        return XNS_ID_UNKNOWN;
    } else if (ns == identity->viewer) {
        return id;
    } else if (ns == identity->ns[XNS_NS_USER]) {
        return xns_id_inside(identity, kind, id);
    }

    return XNS_ID_UNKNOWN;
}

xns_answer_t xns_same_id(xns_id_kind_t kind, const xns_identity_t *a,
                         uint64_t a_id, const xns_identity_t *b, uint64_t b_id)
{
    const uint64_t namespaces[] = {a->viewer, b->viewer, a->ns[XNS_NS_USER]};
    bool x_is_vague, y_is_vague;
    uint64_t x, y;

    for (int i = 0; i < 3; ++i) {
        x          = xns_id_in(namespaces[i], a, kind, a_id);
        y          = xns_id_in(namespaces[i], b, kind, b_id);
        x_is_vague = (x == XNS_ID_UNMAPPED) ||
                     xns_id_is_vague(a, kind, x, namespaces[i]);
        y_is_vague = (y == XNS_ID_UNMAPPED) ||
                     xns_id_is_vague(b, kind, y, namespaces[i]);
        if ((x != XNS_ID_UNKNOWN) && (y != XNS_ID_UNKNOWN) &&
            !(x_is_vague && y_is_vague)) {
            return xns_known(x == y);
        }
    }

    return XNS_UNKNOWN;
}

/* Whether an id has a mapping in the user namespace of @a identity */
static xns_answer_t xns_id_is_mapped(const xns_identity_t *identity,
                                     xns_id_kind_t kind,
                                     const xns_identity_t *id_of, uint64_t id)
{
    uint64_t ns     = identity->ns[XNS_NS_USER];
    uint64_t inside = xns_id_in(ns, id_of, kind, id);

    if (ns == XNS_INITIAL_USER_NS) {
        return XNS_YES;
    }

    if (inside == XNS_ID_UNKNOWN) {
        inside = xns_id_inside(identity, kind,
                               xns_id_in(identity->viewer, id_of, kind, id));
    }

    if ((inside == XNS_ID_UNKNOWN) ||
        xns_id_is_vague(identity, kind, inside, ns)) {
        return XNS_UNKNOWN;
    }

    return xns_known(inside != XNS_ID_UNMAPPED);
}

static xns_answer_t xns_has_capability(const xns_identity_t *identity,
                                       int capability)
{
    return xns_known((identity->creds.cap_effective >> capability) & 1);
}

static int xns_lineage_find(const xns_lineage_t *lineage, uint64_t ns)
{
    for (uint64_t i = 0; i < lineage->count; ++i) {
        if (lineage->levels[i].inode == ns) {
            return i;
        }
    }

    return -1;
}

xns_answer_t xns_is_capable(const xns_identity_t *identity, int capability,
                            const xns_identity_t *lineage_of,
                            const xns_lineage_t *lineage)
{
    xns_answer_t held = xns_has_capability(identity, capability);
    uint64_t ns       = identity->ns[XNS_NS_USER];
    int level         = xns_lineage_find(lineage, ns);
    uint64_t top;

    if (level == 0) {
        return held;
    } else if (level > 0) {
        /* The user who made a child namespace has every capability in it. */
        return xns_or(
                held,
                xns_same_id(XNS_UID, identity,
                            identity->creds.ids[XNS_UID][XNS_ID_EFFECTIVE],
                            lineage_of, lineage->levels[level - 1].owner));
    } else if (ns == XNS_INITIAL_USER_NS) {
        return xns_or(held, XNS_UNKNOWN);
    } else if ((ns == 0) || (lineage->count == 0)) {
        return XNS_UNKNOWN;
    }

    /* It may be above the part of the lineage that is known. */
    top = lineage->levels[lineage->count - 1].inode;
    return ((top == XNS_INITIAL_USER_NS) ||
            (xns_lineage_find(&identity->lineage, top) >= 0))
                   ? XNS_NO
                   : XNS_UNKNOWN;
}

static xns_answer_t xns_choose(xns_answer_t condition, xns_answer_t then,
                               xns_answer_t otherwise)
{
    if ((condition == XNS_YES) || (then == otherwise)) {
        return then;
    }

    return (condition == XNS_NO) ? otherwise : XNS_UNKNOWN;
}

xns_answer_t xns_is_permitted(const xns_identity_t *identity, int wanted,
                              const xns_identity_t *file_of,
                              const uint64_t owner[XNS_ID_KIND_LAST],
                              mode_t mode)
{
    xns_answer_t override = xns_has_capability(identity, CAP_DAC_OVERRIDE);
    xns_answer_t matches[XNS_ID_KIND_LAST], allowed;

    if (!(wanted & W_OK)) {
        override = xns_or(override,
                          xns_has_capability(identity, CAP_DAC_READ_SEARCH));
    }

    for (int kind = 0; kind < XNS_ID_KIND_LAST; ++kind) {
        override = xns_and(override, xns_id_is_mapped(identity, kind, file_of,
                                                      owner[kind]));
        matches[kind] = xns_same_id(kind, identity,
                                    identity->creds.ids[kind][XNS_ID_FS],
                                    file_of, owner[kind]);
    }

    /* A supplementary group, or an ACL, may give it the group's bits too. */
    allowed = xns_choose(xns_or(matches[XNS_GID], XNS_UNKNOWN),
                         xns_known((wanted & ~(mode >> 3)) == 0),
                         xns_known((wanted & ~mode) == 0));
    allowed = xns_choose(matches[XNS_UID],
                         xns_known((wanted & ~(mode >> 6)) == 0), allowed);
    return xns_or(allowed, override);
}
