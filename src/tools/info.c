/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "commands.h"
#include "doctor/describe.h"
#include "options.h"

#include <error.h>
#include <string.h>

/* An object wider than this is printed with a line for each member. */
#define XNS_INFO_WIDTH 58

static void xns_info_add_rows(struct libscols_table *table, const char *indent,
                              json_object *object)
{
    json_object_object_foreach (object, key, value) {
        g_autofree char *name =
                g_strdelimit(g_strconcat(indent, key, NULL), "_", ' ');
        g_autofree char *text = xns_json_flatten(value);

        if (json_object_is_type(value, json_type_object) &&
            (strlen(text) > XNS_INFO_WIDTH)) {
            xns_table_add(table, name, NULL);
            xns_info_add_rows(table, "  ", value);
        } else {
            xns_table_add(table, name, text, NULL);
        }
    }
}

int xns_info_main(int argc, char **argv)
{
    struct libscols_table *table;
    json_object *description;
    xns_target_t *target;
    bool json;
    char **pids = xns_parse_json_option(
            argc, argv, "[PID]",
            "Show the namespaces and credentials of a process, by default this "
            "one.",
            &json);

    if (g_strv_length(pids) > 1) {
        error(XNS_EXIT_USAGE, 0, "give one pid; 'xns doctor' compares two");
    }

    target = xns_target_of_pid(
            "", (pids[0] != NULL) ? xns_parse_number(pids[0], "a pid") : 0);
    description = xns_describe(target);
    if (json) {
        xns_json_print(description);
    } else {
        table = xns_table_new("", "", NULL);
        scols_table_enable_noheadings(table, true);
        xns_info_add_rows(table, "", description);
        xns_table_print(table);
    }

    json_object_put(description);
    xns_target_free(target);
    return XNS_EXIT_OK;
}
