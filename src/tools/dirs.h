/* SPDX-License-Identifier: BSD-3-Clause */

/* The directories that xns ls and xns clean work on. */

#ifndef XNS_DIRS_H_
#define XNS_DIRS_H_

#include "ucs/shm/dir.h"

#define XNS_DIRS_DOC \
    "\vThe default is $UCX_XNS_DIR, or else " XNS_DIR_DEFAULT " and the job " \
    "directories that 'xns run' has made there."

/** Returns 0 or more, or -errno. */
typedef int (*xns_dirs_visit_t)(const xns_dir_t *dir, void *arg);

/** Whether neither @a paths nor the environment names a directory. */
bool xns_dirs_are_default(char **paths);

/** Visit @a paths, or the default if it is empty. Returns the exit status. */
int xns_dirs_visit(char **paths, xns_dirs_visit_t visit, void *arg);

#endif
