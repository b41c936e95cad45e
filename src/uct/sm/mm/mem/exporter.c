/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "exporter.h"

#include "uct/host/libucx.h"
#include "uct/host/thread.h"

#include <errno.h>

static void *uct_xns_exporter_main(void *sock)
{
    xns_socket_serve(sock);
    return NULL;
}

/*
 * It keeps its id if it can, for the keys that peers have yet to unpack. But an
 * id that has failed is not tried again: a sweep may be about to remove that
 * name.
 */
static int uct_xns_exporter_start(uct_xns_exporter_t *exporter,
                                  const xns_dir_t *dir, xns_error_t *error)
{
    int ret = xns_dir_is_removed(dir) ? xns_dir_restore(dir, error) : 0;

    if (ret < 0) {
        return ret;
    }

    ret = (exporter->id != 0) ? xns_socket_create(dir, exporter->id,
                                                  &exporter->socket, error)
                              : -EAGAIN;
    while (ret == -EAGAIN) {
        exporter->id = xns_random_id();
        ret = xns_socket_create(dir, exporter->id, &exporter->socket, error);
    }

    if (ret < 0) {
        return ret;
    }

    ret = uct_host_thread_start(&exporter->thread, "xns-exporter",
                                uct_xns_exporter_main, &exporter->socket,
                                error);
    if (ret < 0) {
        xns_socket_close(&exporter->socket);
    }

    exporter->is_running = ret == 0;
    return ret;
}

uint64_t uct_xns_exporter_id(uct_xns_exporter_t *exporter, const xns_dir_t *dir)
{
    xns_error_t error;

    if (exporter->is_running && xns_socket_is_removed(&exporter->socket)) {
        uct_xns_exporter_stop(exporter);
    }

    if (!exporter->is_running &&
        (uct_xns_exporter_start(exporter, dir, &error) < 0)) {
        uct_host_diag("xns: peers cannot map our allocations: %s", error.text);
        return 0;
    }

    return exporter->id;
}

void uct_xns_exporter_stop(uct_xns_exporter_t *exporter)
{
    /* A forked child has neither the thread nor the socket. */
    if (exporter->is_running &&
        !xns_file_is_inherited(&exporter->socket.lock)) {
        xns_socket_interrupt(&exporter->socket);
        uct_host_thread_join(exporter->thread);
        xns_socket_close(&exporter->socket);
    }

    exporter->is_running = false;
}
