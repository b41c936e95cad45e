/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "software.h"
#include "text.h"

#include "ucs/sys/answer.h"

#include <errno.h>
#include <string.h>

char *xns_ucx_release(xns_target_t *target)
{
    g_autofree char *path = xns_target_library(target, "libucp.so");
    GString *reply =
            path ? xns_target_ask(target, XNS_ASK_RELEASE, "%s", path) : NULL;

    return (reply != NULL) ? g_string_free(reply, FALSE) : NULL;
}

bool xns_plugin_is_preloaded(const xns_target_t *target)
{
    const char *list = xns_target_getenv(target, "LD_PRELOAD");

    return (list != NULL) && (strstr(list, XNS_PLUGIN_STEM) != NULL);
}

xns_answer_t xns_plugin_is_loaded(xns_target_t *target)
{
    const char *libraries  = xns_target_libraries(target);
    const char *components = xns_text_field(libraries, XNS_COMPONENTS_KEY);
    g_autofree char *path  = xns_target_library(target, XNS_PLUGIN_STEM);

    if (components != NULL) {
        return xns_known(g_strstr_len(components, strcspn(components, "\n"),
                                      "xns ") != NULL);
    }

    return (*libraries == '\0') ? XNS_UNKNOWN : xns_known(path != NULL);
}

static const char *xns_verbs_reply(xns_target_t *target)
{
    if (target->verbs == NULL) {
        g_autoptr(GString) reply =
                xns_target_ask(target, XNS_ASK_VERBS, "verbs");

        target->verbs_error = errno;
        target->verbs       = g_strdup((reply != NULL) ? reply->str : "");
    }

    return target->verbs;
}

GPtrArray *xns_rdma_devices(xns_target_t *target)
{
    const char *reply = (target->probe != NULL) ? xns_verbs_reply(target) : "";
    GPtrArray *names  = NULL;

    if (target->probe == NULL) {
        names = xns_target_lines(target, XNS_ASK_LIST, "/sys/class/infiniband");
    }

    if (names == NULL) {
        names = xns_config_lines(reply, strlen(reply));
    }

    for (guint i = 0; i < names->len; ++i) {
        *strchrnul(names->pdata[i], ' ') = '\0';
    }

    return names;
}

xns_verbs_result_t xns_verbs_result(xns_target_t *target, const char *device)
{
    g_autofree char *key = g_strconcat(device, " ", NULL);
    const char *line     = xns_text_field(xns_verbs_reply(target), key);
    uint64_t codes[]     = {ENODEV, 0};

    xns_text_numbers(line, 10, codes, 2);
    return (xns_verbs_result_t){target->verbs_error, codes[0], codes[1]};
}
