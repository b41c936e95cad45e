/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The socket in the shared directory from which peers get the arena.
 *
 * Whoever may connect is sent its descriptor. A socket cannot be locked, so an
 * empty file of the same id shows whose it is, and that its owner lives.
 */

#ifndef XNS_SOCKET_H_
#define XNS_SOCKET_H_

#include "file.h"

typedef struct {
    xns_file_t lock;
    xns_file_t listener;
    bool is_interrupted;
} xns_socket_t;

/** Returns as xns_file_create(). */
int xns_socket_create(const xns_dir_t *dir, uint64_t id, xns_socket_t *sock,
                      xns_error_t *error);

/** Answer peers, until another thread calls xns_socket_interrupt(). */
void xns_socket_serve(const xns_socket_t *sock);

void xns_socket_interrupt(xns_socket_t *sock);

void xns_socket_close(xns_socket_t *sock);

/** Whether peers can no longer find it. */
bool xns_socket_is_removed(const xns_socket_t *sock);

/**
 * Get the arena behind the socket @a id. Returns a descriptor or -errno:
 * -ENOENT if there is no such socket, -ETIMEDOUT if its owner is stopped.
 */
int xns_socket_fetch(const xns_dir_t *dir, uint64_t id, xns_error_t *error);

#endif
