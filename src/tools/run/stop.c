/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Launchers suspend a rank by sending SIGSTOP to its process group. Only a
 * parent learns of that. So a monitor, outside the group, keeps a child in it.
 */

#include "config.h"

#include "stop.h"

#include "channel.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* As fork(), but the child dies with us. */
static pid_t xns_stop_fork(void)
{
    pid_t parent = getpid();
    pid_t pid    = fork();

    if ((pid == 0) &&
        ((prctl(PR_SET_PDEATHSIG, SIGKILL) < 0) || (getppid() != parent))) {
        _exit(0);
    }

    return pid;
}

void xns_stop_forward(int channel)
{
    pid_t member;
    int status;

    if (xns_stop_fork() != 0) {
        return;
    }

    member = xns_stop_fork();
    if (member == 0) {
        for (;;) {
            pause();
        }
    }

    setpgid(0, 0);
    while ((waitpid(member, &status, WUNTRACED | WCONTINUED) > 0) &&
           (WIFSTOPPED(status) || WIFCONTINUED(status))) {
        xns_channel_send(channel, XNS_MESSAGE_SIGNAL,
                         WIFSTOPPED(status) ? SIGSTOP : SIGCONT, -1);
    }

    _exit(0);
}
