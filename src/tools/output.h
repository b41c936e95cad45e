/* SPDX-License-Identifier: BSD-3-Clause */

/* Tables and JSON. Text from another process may hold any bytes at all. */

#ifndef XNS_OUTPUT_H_
#define XNS_OUTPUT_H_

#include <glib.h>
#include <json.h>
#include <libsmartcols.h>

/** A copy in valid UTF-8, with control characters escaped. */
char *xns_printable(const char *text);

/** A string of printable text; null for NULL. */
json_object *xns_json_text(const char *text);

json_object *xns_json_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

json_object *xns_json_strings(const GPtrArray *strings);

/** Add @a value to @a object, and return it. */
json_object *xns_json_set(json_object *object, const char *key,
                          json_object *value);

/** A member as text, or "-" if it is null or missing. */
const char *xns_json_get(json_object *object, const char *key);

/** A value on one line, without JSON's punctuation. */
char *xns_json_flatten(json_object *value);

void xns_json_print(json_object *object);

struct libscols_table *xns_table_new(const char *heading,
                                     ...) G_GNUC_NULL_TERMINATED;

/** Add a row, which may be short. */
void xns_table_add(struct libscols_table *table, ...) G_GNUC_NULL_TERMINATED;

/** Print the table and free it. */
void xns_table_print(struct libscols_table *table);

#endif
