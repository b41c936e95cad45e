/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "software.h"
#include "text.h"

#include "ucs/sys/answer.h"

#include <errno.h>
#include <string.h>

char *xns_ucx_release(xns_subject_t *subject)
{
    g_autofree char *path = xns_subject_library(subject, "libucp.so");
    GString *reply =
            path ? xns_subject_ask(subject, XNS_ASK_RELEASE, "%s", path) : NULL;

    return (reply != NULL) ? g_string_free(reply, FALSE) : NULL;
}

bool xns_plugin_is_preloaded(const xns_subject_t *subject)
{
    const char *list = xns_subject_getenv(subject, "LD_PRELOAD");

    return (list != NULL) && (strstr(list, XNS_PLUGIN_STEM) != NULL);
}

xns_answer_t xns_plugin_is_loaded(xns_subject_t *subject)
{
    const char *libraries  = xns_subject_libraries(subject);
    const char *components = xns_text_field(libraries, XNS_COMPONENTS_KEY);
    g_autofree char *path  = xns_subject_library(subject, XNS_PLUGIN_STEM);

    if (components != NULL) {
        return xns_known(g_strstr_len(components, strcspn(components, "\n"),
                                      "xns ") != NULL);
    }

    return (*libraries == '\0') ? XNS_UNKNOWN : xns_known(path != NULL);
}

static const char *xns_verbs_reply(xns_subject_t *subject)
{
    if (subject->verbs == NULL) {
        g_autoptr(GString) reply =
                xns_subject_ask(subject, XNS_ASK_VERBS, "verbs");

        subject->verbs_error = errno;
        subject->verbs       = g_strdup((reply != NULL) ? reply->str : "");
    }

    return subject->verbs;
}

GPtrArray *xns_rdma_devices(xns_subject_t *subject)
{
    const char *reply =
            (subject->probe != NULL) ? xns_verbs_reply(subject) : "";
    GPtrArray *names = NULL;

    if (subject->probe == NULL) {
        names = xns_subject_lines(subject, XNS_ASK_LIST,
                                  "/sys/class/infiniband");
    }

    if (names == NULL) {
        names = xns_config_lines(reply, strlen(reply));
    }

    for (guint i = 0; i < names->len; ++i) {
        *strchrnul(names->pdata[i], ' ') = '\0';
    }

    return names;
}

xns_verbs_result_t xns_verbs_result(xns_subject_t *subject, const char *device)
{
    g_autofree char *key = g_strconcat(device, " ", NULL);
    const char *line     = xns_text_field(xns_verbs_reply(subject), key);
    uint64_t codes[]     = {ENODEV, 0};

    xns_text_numbers(line, 10, codes, 2);
    return (xns_verbs_result_t){subject->verbs_error, codes[0], codes[1]};
}
