/* SPDX-License-Identifier: BSD-3-Clause */

/* The thread that gives the arena to the peers in one directory. */

#ifndef UCT_XNS_EXPORTER_H_
#define UCT_XNS_EXPORTER_H_

#include "ucs/shm/socket.h"

#include <pthread.h>

/** All zeroes to start with. Under the lock of the mappings. */
typedef struct {
    uint64_t id;
    bool is_running;
    xns_socket_t socket;
    pthread_t thread;
} uct_xns_exporter_t;

/**
 * The id by which peers can get the arena now, or 0. The first call starts the
 * thread, and so does the first after a cleaner has removed the socket.
 */
uint64_t uct_xns_exporter_id(uct_xns_exporter_t *exporter,
                             const xns_dir_t *dir);

void uct_xns_exporter_stop(uct_xns_exporter_t *exporter);

#endif
