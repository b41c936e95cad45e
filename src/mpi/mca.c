/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "mca.h"

#include "settings.h"
#include "ucs/sys/path.h"
#include "uct/host/loader.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XNS_MCA_PACKAGED_FILE "openmpi-mca-params.conf"
#define XNS_MCA_SOURCE_ENV    2 /* MCA_BASE_VAR_SOURCE_ENV */

/* In rising precedence. The environment comes between the last two. */
typedef enum {
    XNS_MCA_FILE_PACKAGED,
    XNS_MCA_FILE_USER,
    XNS_MCA_FILE_OVERRIDE
} xns_mca_file_t;

typedef struct xns_mca_line {
    struct xns_mca_line *next; /* The next has lower precedence */
    xns_mca_file_t file;
    char *value;
    char name[];
} xns_mca_line_t;

static struct {
    int (*find)(const char *name, int *index_p);
    int (*get_value)(int index, const void *storage_p, void *source_p,
                     const char **file_p);
    int (*set_value)(int index, const void *value, size_t size, int source,
                     const char *file);
    int (*parse)(const char *path, void (*line)(const char *, const char *));
    xns_mca_file_t file; /* The file being parsed */
    xns_mca_line_t *lines;
} xns_mca;

/* The index of a parameter that Open MPI has registered, or -1 */
static int xns_mca_index(const char *name)
{
    int index;

    return ((xns_mca.find != NULL) && (xns_mca.find(name, &index) == 0)) ? index
                                                                         : -1;
}

static const char *xns_mca_string(const char *name)
{
    const char **storage = NULL;
    int index            = xns_mca_index(name);

    return ((index >= 0) &&
            (xns_mca.get_value(index, &storage, NULL, NULL) == 0) &&
            (*storage != NULL))
                   ? *storage
                   : "";
}

static void xns_mca_add_line(const char *name, const char *value)
{
    xns_mca_line_t *line;

    value = (value != NULL) ? value : "";
    line  = malloc(sizeof(*line) + strlen(name) + strlen(value) + 2);
    if (line != NULL) {
        line->next  = xns_mca.lines;
        line->file  = xns_mca.file;
        line->value = stpcpy(line->name, name) + 1;
        memcpy(line->value, value, strlen(value) + 1);
        xns_mca.lines = line;
    }
}

/* The first file of a list has precedence, so it is read last. */
static void xns_mca_parse(const char *list, xns_mca_file_t file,
                          const char *but)
{
    char path[PATH_MAX];
    size_t end, start;

    for (end = strlen(list); end > 0; end = start - (start > 0)) {
        for (start = end; (start > 0) && !strchr(",:", list[start - 1]);) {
            --start;
        }

        snprintf(path, sizeof(path), "%.*s", (int)(end - start), list + start);
        if ((strcmp(path, but) != 0) && (access(path, R_OK) == 0)) {
            xns_mca.file = file;
            xns_mca.parse(path, xns_mca_add_line);
        }
    }
}

void xns_mca_read_files(const void *library)
{
    char packaged[PATH_MAX];
    const char *files, *override;

    xns_mca.find = uct_host_symbol_near(library, "mca_base_var_find_by_name");
    xns_mca.get_value = uct_host_symbol_near(library, "mca_base_var_get_value");
    xns_mca.set_value = uct_host_symbol_near(library, "mca_base_var_set_value");
    xns_mca.parse     = uct_host_symbol_near(library, "opal_util_keyval_parse");
    if ((xns_mca.get_value == NULL) || (xns_mca.set_value == NULL) ||
        (xns_mca.parse == NULL)) {
        xns_mca.find = NULL;
        return;
    }

    files    = xns_mca_string("mca_base_param_files");
    override = xns_mca_string("mca_base_override_param_file");
    snprintf(packaged, sizeof(packaged), "%s/" XNS_MCA_PACKAGED_FILE,
             dirname(strdupa(override)));

    if (strstr(files, packaged) || getenv("OPAL_SYS_PARAMS_GIVEN")) {
        xns_mca_parse(packaged, XNS_MCA_FILE_PACKAGED, "");
    }

    xns_mca_parse(files, XNS_MCA_FILE_USER, packaged);
    xns_mca_parse(xns_mca_string("mca_base_envar_file_prefix"),
                  XNS_MCA_FILE_USER, "");
    xns_mca_parse(override, XNS_MCA_FILE_OVERRIDE, "");
}

xns_mca_param_t xns_mca_get(const char *variable)
{
    const char *value          = getenv(variable);
    const xns_mca_line_t *line = NULL;
    bool is_packaged;

    if (strncmp(variable, XNS_MCA_PREFIX, strlen(XNS_MCA_PREFIX)) == 0) {
        line = xns_mca.lines;
    }

    while ((line != NULL) &&
           (strcmp(line->name, variable + strlen(XNS_MCA_PREFIX)) != 0)) {
        line = line->next;
    }

    is_packaged = (line != NULL) && (line->file == XNS_MCA_FILE_PACKAGED);
    if ((line != NULL) &&
        ((value == NULL) || (line->file == XNS_MCA_FILE_OVERRIDE))) {
        return (xns_mca_param_t){line->value, is_packaged};
    }

    /* Version 5's mpirun may have exported the packaged file as variables. */
    return (xns_mca_param_t){value, is_packaged &&
                                            getenv("OPAL_SYS_PARAMS_GIVEN") &&
                                            (strcmp(value, line->value) == 0)};
}

bool xns_mca_is_set(const char *variable)
{
    return xns_mca_get(variable).value != NULL;
}

bool xns_mca_is_registered(const char *variable)
{
    return xns_mca_index(variable + strlen(XNS_MCA_PREFIX)) >= 0;
}

void xns_mca_reread(const char *variable)
{
    int index         = xns_mca_index(variable + strlen(XNS_MCA_PREFIX));
    const char *value = xns_mca_get(variable).value;

    if ((index >= 0) && (value != NULL)) {
        xns_mca.set_value(index, value, strlen(value) + 1, XNS_MCA_SOURCE_ENV,
                          NULL);
    }
}

bool xns_mca_component_loads(const char *component)
{
    const char *dirs = xns_mca_string("mca_base_component_path");
    char name[NAME_MAX], path[PATH_MAX];

    snprintf(name, sizeof(name), "mca_%s.so", component);
    return !xns_path_find(dirs, "/", name, F_OK, path) ||
           uct_host_library_is_complete(path);
}
