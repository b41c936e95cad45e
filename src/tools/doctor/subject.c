/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "subject.h"
#include "text.h"

#include "tools/commands.h"
#include "tools/output.h"
#include "ucs/shm/dir.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

static void xns_subject_mark_unread(xns_subject_t *subject, const char *what)
{
    if (!g_ptr_array_find_with_equal_func(subject->unread, what, g_str_equal,
                                          NULL)) {
        g_ptr_array_add(subject->unread, g_strdup(what));
    }
}

static int xns_subject_query(xns_subject_t *subject, xns_query_t query,
                             const char *argument, GString *reply)
{
    char *data;
    size_t length;
    FILE *stream;
    int ret;

    if (subject->probe != NULL) {
        return xns_remote_ask(subject->probe, query, argument, strlen(argument),
                              reply);
    }

    stream = open_memstream(&data, &length);
    if (stream == NULL) {
        return errno;
    }

    ret = xns_survey(&subject->proc, query, argument, stream);
    fclose(stream);
    g_string_append_len(reply, data, length);
    free(data);
    return ret;
}

GString *xns_subject_ask(xns_subject_t *subject, xns_query_t query,
                         const char *format, ...)
{
    GString *reply = g_string_new(NULL);
    char *argument;
    va_list args;
    int ret;

    va_start(args, format);
    argument = g_strdup_vprintf(format, args);
    va_end(args);

    ret = xns_subject_query(subject, query, argument, reply);
    if ((ret == EACCES) || (ret == EPERM)) {
        /* The right to its environment is also that to its root. */
        bool no_files = (subject->environment == NULL) && strchr(argument, '/');

        xns_subject_mark_unread(subject, no_files ? "files" : argument);
    }

    if (ret != 0) {
        g_string_free(g_steal_pointer(&reply), TRUE);
    }

    g_free(argument);
    errno = ret;
    return reply;
}

GPtrArray *xns_subject_lines(xns_subject_t *subject, xns_query_t query,
                             const char *argument)
{
    g_autoptr(GString) reply = xns_subject_ask(subject, query, "%s", argument);

    return (reply != NULL) ? xns_config_lines(reply->str, reply->len) : NULL;
}

xns_identity_t *xns_subject_identify(xns_subject_t *subject, const char *dir)
{
    g_autoptr(GString) reply = g_string_new(NULL);
    xns_identity_t *identity = NULL;

    if (xns_subject_query(subject, XNS_ASK_IDENTITY, dir, reply) != 0) {
        error(XNS_EXIT_USAGE, 0, "%s%s",
              (subject->probe != NULL) ? "where the command runs, " : "",
              xns_printable(reply->str));
    } else if (xns_identity_unpack(reply->str, reply->len, &identity) < 0) {
        error(XNS_EXIT_USAGE, 0, "%s", xns_last_error());
    }

    return identity;
}

static xns_subject_t *xns_subject_new(const char *name, xns_remote_t *probe,
                                      const xns_proc_t *proc)
{
    xns_subject_t *subject       = g_new0(xns_subject_t, 1);
    g_autoptr(GString) variables = NULL;
    g_autofree char *dir         = NULL;

    subject->name   = name;
    subject->probe  = probe;
    subject->proc   = *proc;
    subject->unread = g_ptr_array_new_with_free_func(g_free);

    variables = xns_subject_ask(subject, XNS_ASK_PROC, "environ");
    if (variables != NULL) {
        subject->environment =
                xns_split_environ(variables->str, variables->len);
    }

    dir          = xns_subject_ucx_setting(subject, "UCX_XNS_DIR");
    subject->dir = g_strstrip(g_strdup((dir != NULL) ? dir : XNS_DIR_DEFAULT));
    subject->identity = xns_subject_identify(subject, subject->dir);

    if (subject->identity->ns[XNS_NS_USER] == 0) {
        xns_subject_mark_unread(subject, "namespaces");
    }

    if (subject->identity->dir.found == XNS_UNKNOWN) {
        xns_subject_mark_unread(subject, "directory");
    }

    return subject;
}

xns_subject_t *xns_subject_of_pid(const char *name, pid_t pid)
{
    xns_error_t failure;
    xns_proc_t proc;

    if (xns_proc_open(pid, &proc, &failure) < 0) {
        error(XNS_EXIT_USAGE, 0, "%s", failure.text);
    }

    return xns_subject_new(name, NULL, &proc);
}

xns_subject_t *xns_subject_of_probe(const char *name, xns_remote_t *probe)
{
    return xns_subject_new(name, probe, &(xns_proc_t){.fd = -1});
}

void xns_subject_free(xns_subject_t *subject)
{
    if (subject->probe != NULL) {
        xns_remote_close(subject->probe);
    } else {
        xns_proc_close(&subject->proc);
    }

    xns_identity_free(subject->identity);
    g_strfreev(subject->environment);
    g_ptr_array_unref(subject->unread);
    g_free(subject->libraries);
    g_free(subject->verbs);
    g_free(subject->dir);
    g_free(subject);
}

const char *xns_subject_libraries(xns_subject_t *subject)
{
    if (subject->libraries == NULL) {
        g_autoptr(GString) reply =
                xns_subject_ask(subject, XNS_ASK_LIBRARIES, "libraries");

        subject->libraries = g_strdup((reply != NULL) ? reply->str : "");
    }

    return subject->libraries;
}

char *xns_subject_library(xns_subject_t *subject, const char *prefix)
{
    return xns_mapped_file(xns_subject_libraries(subject), prefix);
}

const char *xns_subject_getenv(const xns_subject_t *subject, const char *name)
{
    return g_environ_getenv(subject->environment, name);
}

/* Unless *value_p is set already, or there is no @a dir, look in a file. */
static void xns_subject_look_in(xns_subject_t *subject, const char *dir,
                                const char *file, const char *key,
                                char **value_p)
{
    if ((*value_p == NULL) && (dir != NULL)) {
        g_autofree char *path = g_build_filename(dir, file, NULL);
        g_autoptr(GPtrArray) lines =
                xns_subject_lines(subject, XNS_ASK_FILE, path);

        *value_p = (lines != NULL) ? xns_config_value(lines, key) : NULL;
    }
}

static char *xns_subject_library_dir(xns_subject_t *subject, const char *prefix)
{
    g_autofree char *path = xns_subject_library(subject, prefix);

    return (path != NULL) ? g_path_get_dirname(path) : NULL;
}

char *xns_subject_ucx_setting(xns_subject_t *subject, const char *name)
{
    char *value          = g_strdup(xns_subject_getenv(subject, name));
    g_autofree char *lib = xns_subject_library_dir(subject, "libucs.so");
    const char *dirs[]   = {".", xns_subject_getenv(subject, "UCX_CONFIG_DIR"),
                            xns_subject_getenv(subject, "HOME")};

    for (size_t i = 0; i < G_N_ELEMENTS(dirs); ++i) {
        xns_subject_look_in(subject, dirs[i], "ucx.conf", name, &value);
    }

    xns_subject_look_in(subject, lib, "../etc/ucx/ucx.conf", name, &value);
    xns_subject_look_in(subject, "/etc", "ucx/ucx.conf", name, &value);
    return value;
}

char *xns_subject_users_mca_setting(xns_subject_t *subject, const char *name)
{
    g_autofree char *variable = g_strconcat("OMPI_MCA_", name, NULL);
    char *value               = g_strdup(xns_subject_getenv(subject, variable));

    xns_subject_look_in(subject, xns_subject_getenv(subject, "HOME"),
                        ".openmpi/mca-params.conf", name, &value);
    return value;
}

char *xns_subject_mca_setting(xns_subject_t *subject, const char *name)
{
    char *value          = xns_subject_users_mca_setting(subject, name);
    g_autofree char *lib = xns_subject_library_dir(subject, "libopen-pal");

    xns_subject_look_in(subject, lib, "../etc/openmpi-mca-params.conf", name,
                        &value);

    /* Debian's place, which an Open MPI under another prefix does not read */
    if ((lib != NULL) && g_str_has_prefix(lib, "/usr/lib/")) {
        xns_subject_look_in(subject, "/etc/openmpi", "openmpi-mca-params.conf",
                            name, &value);
    }

    return value;
}
