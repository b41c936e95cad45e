/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "output.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

char *xns_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result        = g_string_new(NULL);
    gunichar c;

    for (const char *p = valid; *p != '\0'; p = g_utf8_next_char(p)) {
        c = g_utf8_get_char(p);
        if (g_unichar_iscntrl(c)) {
            g_string_append_printf(result, "\\x%02x", c);
        } else {
            g_string_append_unichar(result, c);
        }
    }

    return g_string_free(result, FALSE);
}

json_object *xns_json_text(const char *text)
{
    g_autofree char *printable = (text != NULL) ? xns_printable(text) : NULL;

    return (text != NULL) ? json_object_new_string(printable) : NULL;
}

json_object *xns_json_printf(const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list args;

    va_start(args, format);
    text = g_strdup_vprintf(format, args);
    va_end(args);
    return xns_json_text(text);
}

json_object *xns_json_strings(const GPtrArray *strings)
{
    json_object *array = json_object_new_array();

    for (guint i = 0; i < strings->len; ++i) {
        json_object_array_add(array, xns_json_text(strings->pdata[i]));
    }

    return array;
}

json_object *xns_json_set(json_object *object, const char *key,
                          json_object *value)
{
    json_object_object_add(object, key, value);
    return value;
}

const char *xns_json_get(json_object *object, const char *key)
{
    json_object *value = json_object_object_get(object, key);

    return (value != NULL) ? json_object_get_string(value) : "-";
}

static void xns_json_append(GString *line, json_object *value)
{
    const char *separator = "";

    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, key, member) {
            g_string_append_printf(line, "%s%s ", separator, key);
            xns_json_append(line, member);
            separator = ", ";
        }
    } else if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); ++i) {
            g_string_append(line, separator);
            xns_json_append(line, json_object_array_get_idx(value, i));
            separator = ", ";
        }
    } else {
        g_string_append(line, value ? json_object_get_string(value) : "-");
    }
}

char *xns_json_flatten(json_object *value)
{
    GString *line = g_string_new(NULL);

    xns_json_append(line, value);
    if (line->len == 0) {
        g_string_append(line, "none");
    }

    return g_string_free(line, FALSE);
}

void xns_json_print(json_object *object)
{
    puts(json_object_to_json_string_ext(
            object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                            JSON_C_TO_STRING_NOSLASHESCAPE));
}

struct libscols_table *xns_table_new(const char *heading, ...)
{
    struct libscols_table *table = scols_new_table();
    va_list args;

    /* Cells are never cut to fit a terminal. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    va_start(args, heading);
    for (; heading != NULL; heading = va_arg(args, const char *)) {
        scols_table_new_column(table, heading, 0, 0);
    }
    va_end(args);
    return table;
}

void xns_table_add(struct libscols_table *table, ...)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    const char *cell;
    va_list args;

    va_start(args, table);
    for (size_t i = 0; (cell = va_arg(args, const char *)) != NULL; ++i) {
        scols_line_set_data(line, i, cell);
    }
    va_end(args);
}

void xns_table_print(struct libscols_table *table)
{
    g_auto(GStrv) lines = NULL;
    char *text          = NULL;

    setlocale(LC_CTYPE, "");
    scols_print_table_to_string(table, &text);
    lines = g_strsplit((text != NULL) ? text : "", "\n", -1);
    for (char **line = lines; *line != NULL; ++line) {
        puts(g_strchomp(*line));
    }

    free(text);
    scols_unref_table(table);
}
