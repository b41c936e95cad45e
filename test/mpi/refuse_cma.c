/* SPDX-License-Identifier: BSD-3-Clause */

/* refuse_cma COMMAND...: run it under a filter that refuses cross-memory
 * attach. */

#include "seccomp.h"

int main(int argc, char **argv)
{
    require(argc > 1, "needs a command");
    install_seccomp_filter();
    return execvp(argv[1], argv + 1);
}
