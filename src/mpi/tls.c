/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "tls.h"

#include "ucs/sys/list.h"

#include <alloca.h>
#include <ctype.h>

/* A backslash says that the name after it is no alias. */
#define XNS_TLS_SEPARATORS "^,\\"

#define XNS_TLS_ALIASES  "sm,shm,mm"
#define XNS_TLS_SEGMENTS "posix,sysv" /* These take memory for each worker */
#define XNS_TLS_COPIERS  "cma,knem,xpmem"

/* UCX matches names exactly, and all of its names are in lower case. */
static void xns_tls_clean(const char *list, char *clean)
{
    for (; *list != '\0'; ++list) {
        if (!isspace((unsigned char)*list)) {
            *clean++ = (char)tolower((unsigned char)*list);
        }
    }

    *clean = '\0';
}

static void xns_tls_append(char *list, const char *names)
{
    char *end = strchr(list, '\0');

    stpcpy(stpcpy(end, ((end == list) || (end[-1] == '^')) ? "" : ","), names);
}

bool xns_tls_edit(const char *list, bool replace_stock, char *result)
{
    char *names    = alloca(strlen(list) + 1);
    bool has_alias = false, has_stock = false, has_sysv = false,
         has_network = false;
    bool negated, named, allowed, is_alias, is_stock, has_segments;
    const char *bare_name;
    char *state;

    xns_tls_clean(list, names);
    if (strcmp(names, "all") == 0) {
        stpcpy(result, replace_stock ? "^" XNS_TLS_SEGMENTS : names);
        return true;
    }

    negated = names[0] == '^';
    named   = xns_list_has(names, XNS_TLS_SEPARATORS, "xns");
    stpcpy(result, negated ? "^" : "");
    for (char *name = strtok_r(names, "^,", &state); name != NULL;
         name       = strtok_r(NULL, "^,", &state)) {
        bare_name = name + (*name == '\\');
        is_alias  = xns_list_has(XNS_TLS_ALIASES, ",", name);
        has_segments =
                is_alias || xns_list_has(XNS_TLS_SEGMENTS, ",", bare_name);
        is_stock =
                has_segments || xns_list_has(XNS_TLS_COPIERS, ",", bare_name);
        has_alias |= is_alias;
        has_stock |= is_stock;
        has_sysv |= is_alias || (strcmp(bare_name, "sysv") == 0);
        has_network |= !is_stock && !xns_list_has("self,xns", ",", bare_name);
        if (negated || !replace_stock || !has_segments) {
            xns_tls_append(result, name);
        }
    }

    /* Excluding one stock transport does not exclude all shared memory. */
    if (!named && (negated ? has_alias : has_stock)) {
        xns_tls_append(result, "xns");
        named = true;
    }

    /* Keep sysv: a spawned rank has no plugin, and no other way to us. */
    if (!negated && replace_stock && has_sysv && !has_network) {
        xns_tls_append(result, "sysv");
    }

    allowed = named != negated;
    if (allowed && negated && replace_stock) {
        xns_tls_append(result, XNS_TLS_SEGMENTS);
    }

    return allowed;
}

bool xns_tls_gets_xns(const char *list)
{
    return xns_tls_edit(list, false, alloca(strlen(list) + XNS_TLS_GROWTH));
}
