/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "cleanup.h"

#include "fail.h"
#include "jobdir.h"
#include "mpi/job.h"
#include "ucs/shm/dir.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The processes of a rank that was killed take a moment to go. */
#define XNS_CLEANUP_GRACE_MS 500
#define XNS_CLEANUP_RETRY_MS 10

static bool xns_cleanup_wait(int fd, int timeout_ms)
{
    struct pollfd end = {fd, POLLIN, 0};

    return TEMP_FAILURE_RETRY(poll(&end, 1, timeout_ms)) != 0;
}

/*
 * Wait for the rank's end, or until a cleaner empties the job's directory. That
 * takes the plugin and /dev/shm from the containers, and whatever then fails
 * will not say why. We speak at once, as a launcher that aborts stops
 * listening.
 */
static void xns_cleanup_watch_cleaner(const xns_cleanup_t *cleanup, int rank_fd)
{
    struct pollfd events[] = {{.fd = rank_fd, .events = POLLIN},
                              {.events = POLLIN}};
    struct signalfd_siginfo info;
    sigset_t signals;
    struct stat st;

    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    events[1].fd = signalfd(-1, &signals, SFD_NONBLOCK);
    fcntl(cleanup->lock_fd, F_NOTIFY, DN_DELETE | DN_MULTISHOT);
    while ((fstat(cleanup->mount_point_fd, &st) == 0) && (st.st_nlink > 0)) {
        if (events[0].revents != 0) {
            return;
        }

        poll(events, G_N_ELEMENTS(events), -1);
        while (read(events[1].fd, &info, sizeof(info)) > 0) {
        }
    }

    /* The first rank's process to get here speaks for the node. */
    if (flock(cleanup->mount_point_fd, LOCK_EX | LOCK_NB) == 0) {
        fprintf(stderr, "xns: " XNS_DIR_CLEANED "\n", cleanup->job_dir);
    }
}

static void xns_cleanup_run(const xns_cleanup_t *cleanup, int rank_fd,
                            int descendants_fd)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    /* Standard error stays open: launchers wait for it to close, and so return
     * only when all is clean. But they are not to wait for a daemon. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(xns_job_pmi_fd());
    if (cleanup->mount_point_fd >= 0) {
        xns_cleanup_watch_cleaner(cleanup, rank_fd);
    }

    xns_cleanup_wait(rank_fd, -1);
    if (!xns_cleanup_wait(descendants_fd, XNS_CLEANUP_GRACE_MS)) {
        close(STDERR_FILENO);
        xns_cleanup_wait(descendants_fd, -1);
    }

    close(cleanup->roster_fd);
    xns_jobdir_sweep_shared(cleanup->shared_dir);

    close(cleanup->lock_fd);
    for (int waited = 0; (waited < 2 * XNS_CLEANUP_GRACE_MS) &&
                         xns_jobdir_try_remove(cleanup->job_dir);
         waited += XNS_CLEANUP_RETRY_MS) {
        g_usleep(XNS_CLEANUP_RETRY_MS * 1000);
    }

    /* Other jobs' too: a batch system may have killed their cleanup. */
    xns_jobdir_remove_unused();
}

xns_exit_pipes_t xns_cleanup_start(const xns_cleanup_t *cleanup,
                                   bool in_container)
{
    int rank[2] = {-1, -1};
    int descendants[2];
    pid_t pid;

    if (!in_container) {
        rank[0] = (int)syscall(SYS_pidfd_open, getpid(), 0);
    }

    if ((in_container ? pipe2(rank, O_CLOEXEC) : rank[0]) < 0 ||
        (pipe2(descendants, O_CLOEXEC) < 0)) {
        xns_fail(errno,
                 "cannot watch for the rank's end, which needs Linux 5.3");
    }

    /* Fork twice: the rank's process group gets killed as a whole, and the rank
     * might wait for a child of its own. */
    pid = fork();
    if (pid == 0) {
        setsid();
        if (fork() == 0) {
            close(rank[1]);
            close(descendants[1]);
            xns_cleanup_run(cleanup, rank[0], descendants[0]);
        }
        _exit(0);
    }

    if (pid < 0) {
        xns_fail(errno, "cannot fork");
    }

    waitpid(pid, NULL, 0);
    close(rank[0]);
    close(descendants[0]);
    close(cleanup->lock_fd);
    close(cleanup->roster_fd);
    close(cleanup->mount_point_fd);
    return (xns_exit_pipes_t){rank[1], descendants[1]};
}
