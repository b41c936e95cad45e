/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Using a directory as the user who opened it.
 *
 * A daemon such as slurmstepd lends its effective uid to a user for a while, in
 * all threads. If the kernel lets it take the old one back, then this thread
 * does, for file access alone. glibc changes ids by a signal, which must wait.
 */

#ifndef XNS_OWNER_H_
#define XNS_OWNER_H_

#include "dir.h"

/** What a thread was, before it became a directory's owner. */
typedef struct {
    bool is_other;
    uid_t fsuid;
    uint64_t signals;
} xns_self_t;

xns_self_t xns_become_owner(const xns_dir_t *dir);

void xns_resume(xns_self_t self);

#endif
