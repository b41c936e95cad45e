/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "jobdir.h"

#include "fail.h"
#include "launcher.h"
#include "ucs/sys/dir.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <glob.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define XNS_JOBDIR_FORMAT XNS_DIR_DEFAULT "/ucx-xns.%u.%.12s"
#define XNS_OPEN_DIR      (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define XNS_JANITOR_TRIES 100 /* In one second */

char *xns_jobdir_path(void)
{
    g_autofree char *digest = NULL;
    char job[PATH_MAX];

    xns_launcher_job(job, sizeof(job));
    digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, job, -1);
    return g_strdup_printf(XNS_JOBDIR_FORMAT, geteuid(),
                           (job[0] != '\0') ? digest : "nojob");
}

/* Anyone can create names in /dev/shm, and ours are predictable. */
static int xns_jobdir_open(const char *path)
{
    int fd = open(path, XNS_OPEN_DIR);
    struct stat st;

    if ((fd >= 0) && ((fstat(fd, &st) < 0) || (st.st_uid != geteuid()) ||
                      (st.st_mode & (S_IRWXG | S_IRWXO)))) {
        close(fd);
        errno = EPERM;
        return -1;
    }

    return fd;
}

static gboolean xns_jobdir_lock(int fd, int operation)
{
    struct stat st;

    /* The previous holder may have removed it. */
    return (flock(fd, operation) == 0) && (fstat(fd, &st) == 0) &&
           (st.st_nlink > 0);
}

int xns_jobdir_enter(const char *path)
{
    int fd;

    for (;;) {
        if ((mkdir(path, S_IRWXU) < 0) && (errno != EEXIST)) {
            xns_fail(errno, "cannot create the job's directory '%s'", path);
        }

        fd = xns_jobdir_open(path);
        if (fd >= 0) {
            if (xns_jobdir_lock(fd, LOCK_SH)) {
                return fd;
            }
            close(fd);
        } else if (errno != ENOENT) {
            xns_fail(0,
                     "'%s' is a link, belongs to another user or is open to "
                     "others: have it removed",
                     path);
        }
    }
}

void xns_jobdir_prepare_shared(const char *path)
{
    xns_error_t reason;
    struct stat st;
    xns_dir_t dir;

    if ((g_mkdir_with_parents(path, S_IRWXU) < 0) || (lstat(path, &st) < 0)) {
        xns_fail(errno, "cannot create the shared directory '%s'", path);
    }

    /* Seen from a user namespace, /dev/shm belongs to nobody. */
    if ((st.st_uid != geteuid()) && (st.st_uid != 0) &&
        !(st.st_mode & S_ISVTX) && (getenv("UCX_XNS_GROUP") == NULL)) {
        xns_fail(0,
                 "'%s' belongs to uid %u: name a directory of your own, or "
                 "set UCX_XNS_GROUP to share one",
                 path, st.st_uid);
    }

    if (access(path, W_OK | X_OK) < 0) {
        xns_fail(errno, "cannot write to the shared directory '%s'", path);
    }

    if (xns_dir_open(path, &dir, &reason) < 0) {
        xns_fail(0, "%s", reason.text);
    }

    if (dir.fs_kind == XNS_FS_NETWORK) {
        xns_fail(0, "'%s' is on a network file system: name one on a tmpfs",
                 path);
    }

    xns_dir_close(&dir);
}

/* By descriptor, since a container may be putting links in its way. */
static void xns_remove_contents(int dir_fd)
{
    DIR *stream = fdopendir(openat(dir_fd, ".", XNS_OPEN_DIR));
    struct dirent *entry;
    int fd;

    if (stream == NULL) {
        return;
    }

    while ((entry = readdir(stream)) != NULL) {
        if (g_str_equal(entry->d_name, ".") ||
            g_str_equal(entry->d_name, "..")) {
            continue;
        }

        fd = openat(dir_fd, entry->d_name, XNS_OPEN_DIR);
        if (fd >= 0) {
            xns_remove_contents(fd);
            close(fd);
        }
        unlinkat(dir_fd, entry->d_name, (fd >= 0) ? AT_REMOVEDIR : 0);
    }

    closedir(stream);
}

static void xns_note_life(const xns_dir_t *dir, const xns_dir_entry_t *entry,
                          void *is_alive)
{
    *(bool *)is_alive |= entry->alive;
}

static bool xns_has_live_files(const char *path)
{
    bool is_alive = false;
    xns_dir_t dir;

    if (xns_dir_open(path, &dir, NULL) == 0) {
        xns_dir_scan(&dir, xns_note_life, &is_alive);
        xns_dir_close(&dir);
    }

    return is_alive;
}

/* True if it is left only because ranks have outlived all who held it. */
static bool xns_jobdir_try_remove(const char *path)
{
    int fd           = xns_jobdir_open(path);
    bool is_outlived = false;

    if (fd < 0) {
        return false;
    }

    if (xns_jobdir_lock(fd, LOCK_EX | LOCK_NB)) {
        is_outlived = xns_has_live_files(path);
        if (!is_outlived) {
            xns_remove_contents(fd);
            rmdir(path);
        }
    }

    close(fd);
    return is_outlived;
}

void xns_jobdir_remove_unused(void)
{
    g_autofree char *pattern =
            g_strdup_printf(XNS_JOBDIR_FORMAT, geteuid(), "*");
    glob_t found;

    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0) {
        return;
    }

    for (char **path = found.gl_pathv; *path != NULL; ++path) {
        xns_jobdir_try_remove(*path);
    }

    globfree(&found);
}

static void xns_janitor(int end_fd, int lock_fd, const char *job_dir,
                        const char *shared_dir)
{
    struct pollfd end = {end_fd, POLLIN, 0};
    sigset_t all;
    xns_dir_t dir;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    /* Standard error stays open: launchers wait for it to close, and so return
     * only when all is clean. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(xns_launcher_pmi_fd());

    TEMP_FAILURE_RETRY(poll(&end, 1, -1));

    if (xns_dir_open(shared_dir, &dir, NULL) == 0) {
        xns_dir_sweep(&dir);
        xns_dir_close(&dir);
    }

    /* The processes of a rank that was killed take a moment to go. */
    close(lock_fd);
    for (int i = 0; (i < XNS_JANITOR_TRIES) && xns_jobdir_try_remove(job_dir);
         ++i) {
        g_usleep(G_USEC_PER_SEC / XNS_JANITOR_TRIES);
    }

    /* Not only ours: a batch system may have killed an earlier janitor. */
    xns_jobdir_remove_unused();
}

void xns_jobdir_start_janitor(int end_fd, int lifeline, int lock_fd,
                              const char *job_dir, const char *shared_dir)
{
    pid_t pid = fork();

    /* Out of the rank's process group, which gets killed as a whole, and not
     * its child, which it might wait for. */
    if (pid == 0) {
        setsid();
        if (fork() == 0) {
            close(lifeline);
            xns_janitor(end_fd, lock_fd, job_dir, shared_dir);
        }
        _exit(0);
    }

    if (pid < 0) {
        xns_fail(errno, "cannot fork");
    }

    waitpid(pid, NULL, 0);
    close(end_fd);
    close(lock_fd);
}
