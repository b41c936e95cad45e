/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "tools/run/runtime.h"

static void xns_bubblewrap_add(xns_container_t *container, const char *option,
                               const char *first, const char *second)
{
    xns_container_add(container, "%s", option);
    xns_container_add(container, "%s", first);
    xns_container_add(container, "%s", second);
}

/* The words of the user's option @a i if it binds a host path, or NULL. */
static char **xns_bubblewrap_given_bind(const xns_container_t *container,
                                        guint i)
{
    const xns_option_t *option =
            &g_array_index(container->given, xns_option_t, i);

    return (g_regex_match_simple("bind(-try)?$", option->name, G_REGEX_RAW,
                                 0) &&
            (option->index + 2 < container->options->len))
                   ? (char **)&container->options->pdata[option->index]
                   : NULL;
}

/* A --tmpfs there asks only to hide the host's, as the job's own does. */
static bool xns_bubblewrap_names_shm(const xns_container_t *container)
{
    char **bind;

    for (guint i = 0; i < container->given->len; ++i) {
        bind = xns_bubblewrap_given_bind(container, i);
        if ((bind != NULL) &&
            g_regex_match_simple("^" XNS_SHM "/*$", bind[2], G_REGEX_RAW, 0)) {
            return true;
        }
    }

    return false;
}

static void xns_bubblewrap_bind(xns_container_t *container, const char *source,
                                const char *target, xns_bind_mode_t mode)
{
    static const char *const options[] = {[XNS_BIND_READ_ONLY] = "--ro-bind",
                                          [XNS_BIND_WRITABLE]  = "--bind",
                                          [XNS_BIND_DEVICE]    = "--dev-bind"};
    char **bind;

    xns_bubblewrap_add(container, options[mode], source, target);
    if (!g_str_equal(target, XNS_SHM)) {
        return;
    }

    /* That has covered the user's mounts below it. */
    for (guint i = 0; i < container->given->len; ++i) {
        bind = xns_bubblewrap_given_bind(container, i);
        if ((bind != NULL) && g_str_has_prefix(bind[2], XNS_SHM "/")) {
            xns_bubblewrap_add(container, bind[0], bind[1], bind[2]);
        }
    }
}

static void xns_bubblewrap_forward(xns_container_t *container, const char *name,
                                   const char *value)
{
    if (xns_container_option(container, "--clearenv") &&
        !xns_container_names(container, "--setenv --unsetenv", name)) {
        xns_bubblewrap_add(container, "--setenv", name, value);
    }
}

const xns_runtime_t xns_bubblewrap = {
        .name     = "bwrap",
        .usage    = "bwrap [OPTION...] COMMAND...",
        .programs = "bwrap",
        .options[1] =
                "--add-seccomp-fd --args --argv0 --block-fd --cap-add "
                "--cap-drop --chdir --dev --dir --exec-label --file-label "
                "--gid --hostname --info-fd --json-status-fd --lock-file "
                "--mqueue --overlay-src --perms --pidns --proc --remount-ro "
                "--ro-overlay --seccomp --size --sync-fd --tmp-overlay --tmpfs "
                "--uid --unsetenv --userns --userns2 --userns-block-fd",
        .options[2] = "--bind --bind-data --bind-fd --bind-try --chmod "
                      "--dev-bind --dev-bind-try --file --ro-bind "
                      "--ro-bind-data --ro-bind-fd --ro-bind-try --setenv "
                      "--symlink",
        .options[3] = "--overlay",
        .image      = XNS_IMAGE_NONE,
        .separators = "",
        .fixed_root = true,
        .names_shm  = xns_bubblewrap_names_shm,
        .bind       = xns_bubblewrap_bind,
        .forward    = xns_bubblewrap_forward,
};
