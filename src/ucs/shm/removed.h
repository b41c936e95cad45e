/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reaching a file that a cleaner has removed, through its owner's descriptor in
 * /proc, as UCX's posix transport always does. The kernel allows that within
 * one user namespace. So that we know where to look, an id starts with its
 * owner's pid, which proves nothing.
 */

#ifndef XNS_REMOVED_H_
#define XNS_REMOVED_H_

#include <stdint.h>
#include <sys/types.h>

/** A random id that starts with our pid. */
uint64_t xns_removable_id(void);

pid_t xns_removable_pid(uint64_t id);

/**
 * Find a removed file among the descriptors of @a pid, by the last part of the
 * name that it had on @a device. Returns an O_PATH descriptor, or -1.
 */
int xns_removed_find(pid_t pid, uint64_t device, const char *name);

#endif
