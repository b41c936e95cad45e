/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "commands.h"
#include "options.h"

#include <argp.h>
#include <error.h>
#include <glib.h>

static error_t xns_json_option(int key, char *arg, struct argp_state *state)
{
    if (key != 'j') {
        return ARGP_ERR_UNKNOWN;
    }

    *(bool *)state->input = true;
    return 0;
}

char **xns_parse_json_option(int argc, char **argv, const char *args_doc,
                             const char *doc, bool *json_p)
{
    static const struct argp_option options[] = {XNS_OPTION_JSON, {0}};
    const struct argp argp                    = {.options  = options,
                                                 .parser   = xns_json_option,
                                                 .args_doc = args_doc,
                                                 .doc      = doc};
    int first;

    *json_p = false;
    argp_parse(&argp, argc, argv, 0, &first, json_p);
    return argv + first;
}

int xns_parse_number(const char *text, const char *what)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    guint64 number           = 0;

    if (!g_ascii_string_to_unsigned(trimmed, 10, 1, G_MAXINT, &number, NULL)) {
        error(XNS_EXIT_USAGE, 0, "'%s' is not %s", text, what);
    }

    return number;
}
