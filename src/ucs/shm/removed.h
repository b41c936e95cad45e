/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reaching a file that a cleaner has removed, through its owner's descriptor in
 * /proc, as UCX's posix transport always does. The kernel allows that within
 * one user namespace. So that we know where to look, an id starts with its
 * owner's pid, which proves nothing.
 */

#ifndef XNS_REMOVED_H_
#define XNS_REMOVED_H_

#include "dir.h"

/** A random id that starts with our pid. */
uint64_t xns_removable_id(void);

/**
 * Find the removed file @a name, whose id is of that kind. Returns an O_PATH
 * descriptor, or -1.
 */
int xns_removed_find(const xns_dir_t *dir, uint64_t id, const char *name);

#endif
