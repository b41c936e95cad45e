/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "commands.h"
#include "dirs.h"

#include "run/jobdir.h"

#include <argp.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

static void xns_clean_note_life(const xns_dir_t *dir,
                                const xns_dir_entry_t *entry, void *in_use)
{
    *(bool *)in_use |= entry->alive;
}

static int xns_clean_dir(const xns_dir_t *dir, void *total)
{
    int count   = xns_dir_sweep(dir);
    bool in_use = false;

    if (count < 0) {
        return count;
    }

    /* Ranks may outlive whoever held their job's directory. Until we exit, we
     * hold it for them. */
    xns_dir_scan(dir, xns_clean_note_life, &in_use);
    if (in_use) {
        flock(openat(dir->fd, ".", O_RDONLY), LOCK_SH | LOCK_NB);
    }

    *(int *)total += count;
    return 0;
}

int xns_clean_main(int argc, char **argv)
{
    static const struct argp argp = {.args_doc = "[DIRECTORY...]",
                                     .doc = "Remove the files of processes "
                                            "that have died." XNS_DIRS_DOC};
    int first, status, count = 0;

    argp_parse(&argp, argc, argv, 0, &first, NULL);
    status = xns_dirs_visit(argv + first, xns_clean_dir, &count);
    if (xns_dirs_are_default(argv + first)) {
        xns_jobdir_remove_unused();
    }

    printf("removed %d dead file%s\n", count, (count == 1) ? "" : "s");
    return status;
}
