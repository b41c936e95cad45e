/* SPDX-License-Identifier: BSD-3-Clause */

/* A seccomp filter that refuses cross-memory attach. */

#ifndef TEST_SECCOMP_H_
#define TEST_SECCOMP_H_

#include "pattern.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void install_seccomp_filter(void)
{
    struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                     offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
    struct sock_fprog program = {COUNT_OF(code), code};

    require((prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) &&
                    (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                             SECCOMP_FILTER_FLAG_TSYNC, &program) == 0),
            "cannot install a seccomp filter: %s", strerror(errno));
}

#endif
