/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "child.h"

#include "fail.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Scripts use the numbers below 10 as they please, and so do some programs. */
#define XNS_INHERITED_FD 100

void xns_child_inherit(int fd)
{
    if (fcntl(fd, F_DUPFD, XNS_INHERITED_FD) >= 0) {
        close(fd);
    }
}

void xns_exec(char **argv)
{
    execvp(argv[0], argv);
    error(0, errno, "cannot run '%s'", argv[0]);
    _exit((errno == ENOENT) ? XNS_RUN_EXIT_NOT_FOUND : XNS_RUN_EXIT_CANNOT_RUN);
}

void xns_child_start(xns_child_t *child, char **argv)
{
    bool own_group = !isatty(STDIN_FILENO);
    sigset_t caught, original;

    sigfillset(&caught);
    if (!own_group) {
        /* The shell waits for us to stop along with the command. */
        sigdelset(&caught, SIGTSTP);
        sigdelset(&caught, SIGTTIN);
        sigdelset(&caught, SIGTTOU);
    }

    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &caught, &original);
    child->ended     = false;
    child->signal_fd = signalfd(-1, &caught, SFD_CLOEXEC);
    child->pid       = (child->signal_fd < 0) ? -1 : fork();
    if (child->pid < 0) {
        xns_fail(errno, "cannot start '%s'", argv[0]);
    }

    /* In both parent and child, since either may run first. */
    if (own_group) {
        setpgid(child->pid, 0);
    }

    if (child->pid == 0) {
        sigprocmask(SIG_SETMASK, &original, NULL);
        xns_exec(argv);
    }

    child->target = own_group ? -child->pid : child->pid;
}

int xns_child_next_signal(xns_child_t *child)
{
    struct signalfd_siginfo info;
    int status;
    pid_t pid;

    if (read(child->signal_fd, &info, sizeof(info)) != sizeof(info)) {
        return 0;
    }

    if (info.ssi_signo != SIGCHLD) {
        /* A terminal signals our whole group, the child included. */
        return ((info.ssi_code == SI_KERNEL) && (child->target > 0))
                       ? 0
                       : (int)info.ssi_signo;
    }

    /* Pid 1 inherits the orphans too. */
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == child->pid) {
            child->ended  = true;
            child->status = status;
        }
    }

    return 0;
}
