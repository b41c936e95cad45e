/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * glibc 2.34 gave __libc_start_main() a new version, which every program built
 * since then asks for. The linker's --wrap sends the call here instead. An old
 * glibc then runs none of the probe's constructors, and it needs none.
 */

#include "config.h"
#include "ucs/sys/compat.h"


#define XNS_START_PARAMETERS \
    void *main_function, int argc, char **argv, void *init, void *fini, \
            void *rtld_fini, void *stack_end

int xns_old_start_main(XNS_START_PARAMETERS);
int __wrap___libc_start_main(XNS_START_PARAMETERS);

__asm__(".symver xns_old_start_main, __libc_start_main@" XNS_GLIBC_BASE);

int __wrap___libc_start_main(XNS_START_PARAMETERS)
{
    return xns_old_start_main(main_function, argc, argv, init, fini, rtld_fini,
                              stack_end);
}
