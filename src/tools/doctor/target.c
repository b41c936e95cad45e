/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "target.h"
#include "text.h"

#include "tools/commands.h"
#include "tools/output.h"
#include "ucs/shm/dir.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

static void xns_target_mark_unread(xns_target_t *target, const char *what)
{
    if (!g_ptr_array_find_with_equal_func(target->unread, what, g_str_equal,
                                          NULL)) {
        g_ptr_array_add(target->unread, g_strdup(what));
    }
}

static int xns_target_query(xns_target_t *target, xns_query_t query,
                            const char *argument, GString *reply)
{
    char *data;
    size_t length;
    FILE *stream;
    int ret;

    if (target->probe != NULL) {
        return xns_remote_ask(target->probe, query, argument, strlen(argument),
                              reply);
    }

    stream = open_memstream(&data, &length);
    if (stream == NULL) {
        return errno;
    }

    ret = xns_query_answer(&target->proc, query, argument, stream);
    fclose(stream);
    g_string_append_len(reply, data, length);
    free(data);
    return ret;
}

GString *xns_target_ask(xns_target_t *target, xns_query_t query,
                        const char *format, ...)
{
    GString *reply = g_string_new(NULL);
    char *argument;
    va_list args;
    int ret;

    va_start(args, format);
    argument = g_strdup_vprintf(format, args);
    va_end(args);

    ret = xns_target_query(target, query, argument, reply);
    if ((ret == EACCES) || (ret == EPERM)) {
        /* One permission covers both /proc/PID/environ and /proc/PID/root. */
        bool no_files = (target->environment == NULL) && strchr(argument, '/');

        xns_target_mark_unread(target, no_files ? "files" : argument);
    }

    if (ret != 0) {
        g_string_free(g_steal_pointer(&reply), TRUE);
    }

    g_free(argument);
    errno = ret;
    return reply;
}

GPtrArray *xns_target_lines(xns_target_t *target, xns_query_t query,
                            const char *argument)
{
    g_autoptr(GString) reply = xns_target_ask(target, query, "%s", argument);

    return (reply != NULL) ? xns_config_lines(reply->str, reply->len) : NULL;
}

xns_identity_t *xns_target_identify(xns_target_t *target, const char *dir)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    xns_identity_t *identity = NULL;

    if (xns_target_query(target, XNS_ASK_IDENTITY, dir, reply) != 0) {
        error(XNS_EXIT_USAGE, 0, "%s%s",
              (target->probe != NULL) ? "where the command runs, " : "",
              xns_printable(reply->str));
    } else if (xns_identity_unpack(reply->str, reply->len, &identity) < 0) {
        error(XNS_EXIT_USAGE, 0, "%s", xns_last_error());
    }

    return identity;
}

static xns_target_t *xns_target_new(const char *name, xns_remote_t *probe,
                                    const xns_proc_t *proc)
{
    xns_target_t *target         = g_new0(xns_target_t, 1);
    g_autoptr(GString) variables = NULL;
    g_autofree char *dir         = NULL;

    target->name   = name;
    target->probe  = probe;
    target->proc   = *proc;
    target->unread = g_ptr_array_new_with_free_func(g_free);

    variables = xns_target_ask(target, XNS_ASK_PROC, "environ");
    if (variables != NULL) {
        target->environment = xns_split_environ(variables->str, variables->len);
    }

    dir         = xns_target_ucx_setting(target, "UCX_XNS_DIR");
    target->dir = g_strstrip(g_strdup((dir != NULL) ? dir : XNS_DIR_DEFAULT));
    target->identity = xns_target_identify(target, target->dir);

    if (target->identity->ns[XNS_NS_USER] == 0) {
        xns_target_mark_unread(target, "namespaces");
    }

    if (target->identity->dir.found == XNS_UNKNOWN) {
        xns_target_mark_unread(target, "directory");
    }

    return target;
}

xns_target_t *xns_target_of_pid(const char *name, pid_t pid)
{
    xns_error_t failure;
    xns_proc_t proc;

    if (xns_proc_open(pid, &proc, &failure) < 0) {
        error(XNS_EXIT_USAGE, 0, "%s", failure.text);
    }

    return xns_target_new(name, NULL, &proc);
}

xns_target_t *xns_target_of_probe(const char *name, xns_remote_t *probe)
{
    return xns_target_new(name, probe, &(xns_proc_t){.fd = -1});
}

void xns_target_free(xns_target_t *target)
{
    if (target->probe != NULL) {
        xns_remote_close(target->probe);
    } else {
        xns_proc_close(&target->proc);
    }

    xns_identity_free(target->identity);
    g_strfreev(target->environment);
    g_ptr_array_unref(target->unread);
    g_free(target->libraries);
    g_free(target->verbs);
    g_free(target->dir);
    g_free(target);
}

const char *xns_target_libraries(xns_target_t *target)
{
    if (target->libraries == NULL) {
        g_autoptr(GString) reply =
                xns_target_ask(target, XNS_ASK_LIBRARIES, "libraries");

        target->libraries = g_strdup((reply != NULL) ? reply->str : "");
    }

    return target->libraries;
}

char *xns_target_library(xns_target_t *target, const char *prefix)
{
    return xns_mapped_file(xns_target_libraries(target), prefix);
}

const char *xns_target_getenv(const xns_target_t *target, const char *name)
{
    return g_environ_getenv(target->environment, name);
}

/* Unless *value_p is set already, or there is no @a dir, look in a file. */
static void xns_target_look_in(xns_target_t *target, const char *dir,
                               const char *file, const char *key,
                               char **value_p)
{
    if ((*value_p == NULL) && (dir != NULL)) {
        g_autofree char *path = g_build_filename(dir, file, NULL);
        g_autoptr(GPtrArray) lines =
                xns_target_lines(target, XNS_ASK_FILE, path);

        *value_p = (lines != NULL) ? xns_config_value(lines, key) : NULL;
    }
}

static char *xns_target_library_dir(xns_target_t *target, const char *prefix)
{
    g_autofree char *path = xns_target_library(target, prefix);

    return (path != NULL) ? g_path_get_dirname(path) : NULL;
}

char *xns_target_ucx_setting(xns_target_t *target, const char *name)
{
    char *value          = g_strdup(xns_target_getenv(target, name));
    g_autofree char *lib = xns_target_library_dir(target, "libucs.so");
    const char *dirs[]   = {".", xns_target_getenv(target, "UCX_CONFIG_DIR"),
                            xns_target_getenv(target, "HOME")};

    for (size_t i = 0; i < G_N_ELEMENTS(dirs); ++i) {
        xns_target_look_in(target, dirs[i], "ucx.conf", name, &value);
    }

    xns_target_look_in(target, lib, "../etc/ucx/ucx.conf", name, &value);
    xns_target_look_in(target, "/etc", "ucx/ucx.conf", name, &value);
    return value;
}

char *xns_target_users_mca_setting(xns_target_t *target, const char *name)
{
    g_autofree char *variable = g_strconcat("OMPI_MCA_", name, NULL);
    char *value               = g_strdup(xns_target_getenv(target, variable));

    xns_target_look_in(target, xns_target_getenv(target, "HOME"),
                       ".openmpi/mca-params.conf", name, &value);
    return value;
}

char *xns_target_mca_setting(xns_target_t *target, const char *name)
{
    char *value          = xns_target_users_mca_setting(target, name);
    g_autofree char *lib = xns_target_library_dir(target, "libopen-pal");

    xns_target_look_in(target, lib, "../etc/openmpi-mca-params.conf", name,
                       &value);

    /* Debian's place, which an Open MPI under another prefix does not read */
    if ((lib != NULL) && g_str_has_prefix(lib, "/usr/lib/")) {
        xns_target_look_in(target, "/etc/openmpi", "openmpi-mca-params.conf",
                           name, &value);
    }

    return value;
}
