/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "commands.h"
#include "dirs.h"

#include "run/jobdir.h"

#include <argp.h>
#include <stdio.h>

static int xns_clean_dir(const xns_dir_t *dir, void *total)
{
    int count = xns_dir_sweep(dir);

    if (count < 0) {
        return count;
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
