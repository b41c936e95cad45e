/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "owner.h"

#include <signal.h>
#include <sys/fsuid.h>

xns_self_t xns_become_owner(const xns_dir_t *dir)
{
    const uint64_t all = UINT64_MAX;
    xns_self_t self    = {.is_other = false};

    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &self.signals, sizeof(all));
    if (geteuid() != dir->owner) {
        self.is_other = true;
        self.fsuid    = setfsuid(dir->owner);
    }

    return self;
}

void xns_resume(xns_self_t self)
{
    if (self.is_other) {
        setfsuid(self.fsuid);
    }

    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &self.signals, NULL,
            sizeof(self.signals));
}
