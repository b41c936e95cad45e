/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "tools/run/runtime.h"

/* The image is read-only, and the host's $TMPDIR is its /tmp. */
static bool xns_charliecloud_can_mount(const xns_container_t *container,
                                       const char *target)
{
    g_autofree char *in_image =
            g_build_filename(container->image->pdata[0], target, NULL);

    return g_str_has_prefix(target, "/tmp/") ||
           g_file_test(in_image, G_FILE_TEST_IS_DIR);
}

/* ch-run has no read-only mounts, and mounts the host's /dev by itself. */
static void xns_charliecloud_bind(xns_container_t *container,
                                  const char *source, const char *target,
                                  xns_bind_mode_t mode)
{
    if ((g_str_has_prefix(source, "/dev/") && g_str_equal(source, target)) ||
        ((mode == XNS_BIND_IF_POSSIBLE) &&
         !xns_charliecloud_can_mount(container, target))) {
        return;
    }

    xns_container_add(container, "--bind=%s:%s", source, target);
}

const xns_runtime_t xns_charliecloud = {
        .name       = "charliecloud",
        .usage      = "ch-run [OPTION...] IMAGE -- COMMAND...",
        .programs   = "ch-run",
        .options[1] = "-b --bind -c --cd --feature -g --gid --join-ct "
                      "--join-pid --join-tag -m --mount -s --storage -u --uid "
                      "--unset-env",
        .image      = XNS_IMAGE_AMONG_OPTIONS,
        .separators = ":",
        .bind       = xns_charliecloud_bind,
};
