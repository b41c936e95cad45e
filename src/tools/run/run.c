/* SPDX-License-Identifier: BSD-3-Clause */

/* xns run: start a rank, on the host or in a container, with the plugin. */

#include "config.h"

#include "channel.h"
#include "child.h"
#include "fabric.h"
#include "fail.h"
#include "jobdir.h"
#include "launcher.h"
#include "runtime.h"
#include "settings.h"
#include "supervisor.h"
#include "tools/commands.h"
#include "tools/install.h"
#include "tools/quote.h"
#include "ucs/sys/file.h"

#include <argp.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define XNS_DIR_ENV   "UCX_XNS_DIR"
#define XNS_INIT_NAME "xns-init"

enum {
    XNS_OPTION_HOST_FABRIC = 256
};

typedef struct {
    const char *named_dir;
    bool dry_run;
    bool host_fabric;
    char **argv;

    char *job_dir;
    char *inner_job_dir; /* Its path in the container */
    char *shared_dir;
    char *socket_path;       /* NULL unless xns-init is in the container */
    GPtrArray *mount_points; /* Files to create in the job's directory */
} xns_run_t;

static error_t xns_run_parse_option(int key, char *arg,
                                    struct argp_state *state)
{
    xns_run_t *run = state->input;

    switch (key) {
    case 'd':
        run->named_dir = arg;
        return 0;
    case 'n':
        run->dry_run = true;
        return 0;
    case XNS_OPTION_HOST_FABRIC:
        run->host_fabric = true;
        return 0;
    case ARGP_KEY_ARGS:
        run->argv = state->argv + state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "a command is missing");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp xns_run_argp = {
        .options =
                (const struct argp_option[]){
                        {"dir", 'd', "DIR", 0,
                         "Share DIR, not a directory made for the job "
                         "(default: $" XNS_DIR_ENV ")",
                         0},
                        {"dry-run", 'n', NULL, 0,
                         "Print the command instead of running it", 0},
                        {"host-fabric", XNS_OPTION_HOST_FABRIC, NULL, 0,
                         "Give the container the host's verbs libraries and "
                         "fabric configuration",
                         0},
                        {0}},
        .parser   = xns_run_parse_option,
        .args_doc = "[--] COMMAND [ARGUMENT...]",
        .doc = "Run one MPI rank so that it reaches the others on its node "
               "over shared memory.\v"
               "COMMAND is a program, or a command line of podman, docker, "
               "apptainer, singularity, ch-run or bwrap:\n\n"
               "  mpirun -n 4 xns run podman run IMAGE ./app"};

static char *xns_run_require(char *path)
{
    if (access(path, R_OK) < 0) {
        xns_fail(errno, "the installation is incomplete: '%s'", path);
    }

    return path;
}

static void xns_run_choose_dirs(xns_run_t *run)
{
    g_autofree char *named = g_strdup(run->named_dir);

    run->job_dir = xns_jobdir_path();
    if ((named == NULL) || (*g_strstrip(named) == '\0')) {
        run->shared_dir = g_strdup(run->job_dir);
    } else {
        run->shared_dir = g_canonicalize_filename(named, NULL);
    }
}

/*
 * Mount a host file in the job's directory, and return its path there. That is
 * the one place where every runtime can have a mount point, whatever the image.
 */
static char *xns_run_mount_file(const xns_run_t *run,
                                xns_container_t *container, const char *source)
{
    g_autofree char *name = g_path_get_basename(source);
    char *target          = g_build_filename(run->inner_job_dir, name, NULL);

    xns_container_bind(container, source, target, XNS_BIND_READ_ONLY);
    g_ptr_array_add(run->mount_points,
                    g_build_filename(run->job_dir, name, NULL));
    return target;
}

static void xns_run_mount_dirs(xns_run_t *run, xns_container_t *container)
{
    g_autofree char *inner_shared_dir =
            xns_container_share_dir(container, run->shared_dir);
    const char *launcher_dir = xns_launcher_dir();

    xns_setenv(XNS_DIR_ENV, "%s", inner_shared_dir);
    run->inner_job_dir =
            g_str_equal(run->shared_dir, run->job_dir)
                    ? g_strdup(inner_shared_dir)
                    : xns_container_share_dir(container, run->job_dir);

    /* No image has a mount point in Slurm's spool, and its ranks can manage. */
    if ((launcher_dir != NULL) &&
        !(container->runtime->fixed_root && xns_launcher_is_slurm())) {
        xns_container_bind(container, launcher_dir, launcher_dir,
                           XNS_BIND_WRITABLE);
    }

    if (g_file_test(XNS_FABRIC_DEVICES, G_FILE_TEST_IS_DIR)) {
        xns_container_bind(container, XNS_FABRIC_DEVICES, XNS_FABRIC_DEVICES,
                           XNS_BIND_DEVICE);
    }
}

static void xns_run_mount_fabric(const xns_run_t *run,
                                 xns_container_t *container)
{
    g_auto(GStrv) configuration = xns_fabric_configuration();
    g_auto(GStrv) libraries     = xns_fabric_libraries();

    for (char **path = configuration; *path != NULL; ++path) {
        xns_container_bind(container, *path, *path, XNS_BIND_READ_ONLY);
    }

    for (char **path = libraries; *path != NULL; ++path) {
        g_free(xns_run_mount_file(run, container, *path));
    }

    xns_setenv(XNS_FABRIC_ENV, "%s", run->inner_job_dir);
}

static bool xns_run_add_init(const xns_run_t *run, xns_container_t *container)
{
    g_autofree char *init =
            xns_run_require(xns_installed_libexec(XNS_INIT_NAME));

    if (container->runtime->add_init != NULL) {
        return container->runtime->add_init(container, init);
    }

    if (container->command->len == 0) {
        xns_fail(0, "the %s command line names no command to run",
                 container->runtime->name);
    }

    g_ptr_array_insert(container->command, 0,
                       xns_run_mount_file(run, container, init));
    return true;
}

static void xns_run_forward_variables(xns_container_t *container)
{
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name != NULL; ++name) {
        if (xns_launcher_owns(*name) || g_str_equal(*name, XNS_CHANNEL_ENV) ||
            g_str_equal(*name, XNS_FABRIC_ENV)) {
            container->runtime->forward(container, *name, getenv(*name));
        }
    }
}

/* The pids are distinct already, and the runtime passes signals on. */
static void xns_run_do_without_init(const xns_run_t *run,
                                    xns_container_t *container,
                                    const char *plugin)
{
    if ((xns_launcher_pmi_fd() >= 0) || run->host_fabric) {
        xns_fail(0,
                 "%s needs an init process in the container: drop --pid and "
                 "--init=false",
                 run->host_fabric ? "--host-fabric" : "this launcher");
    }

    if (xns_container_names(container, "-e --env --unsetenv", "LD_PRELOAD")) {
        xns_fail(0, "without an init process, your LD_PRELOAD would replace "
                    "the plugin: drop it, or --pid and --init=false");
    }

    xns_settings_apply(run->inner_job_dir, true);
    container->runtime->forward(container, "LD_PRELOAD", plugin);
}

static char **xns_run_edit_container(xns_run_t *run, const char *plugin)
{
    const xns_runtime_t *runtime  = xns_runtime_find(run->argv[0]);
    xns_container_t *container    = xns_container_parse(run->argv);
    g_autofree char *inner_plugin = NULL;
    g_autofree char *socket_name  = NULL;
    char **argv;

    if (container == NULL) {
        xns_fail(0, "this %s command line starts no container: expected '%s'",
                 runtime->name, runtime->usage);
    }

    if (runtime->add_defaults != NULL) {
        runtime->add_defaults(container);
    }

    xns_run_mount_dirs(run, container);
    inner_plugin = xns_run_mount_file(run, container, plugin);
    if (run->host_fabric) {
        xns_run_mount_fabric(run, container);
    }

    if (xns_run_add_init(run, container)) {
        socket_name =
                g_strdup_printf("rank-%016" PRIx64 ".sock", xns_random_id());
        run->socket_path = g_build_filename(run->job_dir, socket_name, NULL);
        xns_setenv(XNS_CHANNEL_ENV, "%s/%s", run->inner_job_dir, socket_name);
    } else {
        xns_run_do_without_init(run, container, inner_plugin);
    }

    if (runtime->forward != NULL) {
        xns_run_forward_variables(container);
    }

    argv = xns_container_argv(container);
    xns_container_free(container);
    return argv;
}

/* As a shell command: the variables that we set, and then the words. */
static void xns_run_print(char **argv, char **old_environ)
{
    g_auto(GStrv) names      = g_listenv();
    g_autofree char *command = xns_quote_words(argv);

    for (char **name = names; *name != NULL; ++name) {
        if (g_strcmp0(g_environ_getenv(old_environ, *name), getenv(*name))) {
            g_autofree char *value = xns_quote_word(getenv(*name));

            printf("%s=%s ", *name, value);
        }
    }

    puts(command);
}

/* Returns the descriptor that locks the job's directory, or -1. */
static int xns_run_make_dirs(const xns_run_t *run)
{
    int lock_fd;

    if (!g_str_equal(run->shared_dir, run->job_dir)) {
        xns_jobdir_prepare_shared(run->shared_dir);
        if (run->mount_points->len == 0) {
            return -1;
        }
    }

    lock_fd = xns_jobdir_enter(run->job_dir);
    for (guint i = 0; i < run->mount_points->len; ++i) {
        if ((mknod(run->mount_points->pdata[i], S_IFREG | S_IRUSR, 0) < 0) &&
            (errno != EEXIST)) {
            xns_fail(errno, "cannot create a file in '%s'", run->job_dir);
        }
    }

    return lock_fd;
}

/* Our own descriptors must not land on a standard one that was left closed. */
static void xns_run_fill_standard_fds(void)
{
    int fd;

    do {
        fd = open("/dev/null", O_RDWR);
    } while ((fd >= 0) && (fd <= STDERR_FILENO));

    close(fd);
}

static _Noreturn void xns_run_start(const xns_run_t *run, char **argv)
{
    int ends[2] = {-1, -1}; /* The first is readable once the rank is over */

    xns_run_fill_standard_fds();
    if (run->socket_path == NULL) {
        ends[0] = (int)syscall(SYS_pidfd_open, getpid(), 0);
    } else if (pipe2(ends, O_CLOEXEC) < 0) {
        ends[0] = -1;
    }

    if (ends[0] < 0) {
        xns_fail(errno,
                 "cannot watch for the rank's end, which needs Linux 5.3");
    }

    xns_jobdir_start_janitor(ends[0], ends[1], xns_run_make_dirs(run),
                             run->job_dir, run->shared_dir);
    if (run->socket_path == NULL) {
        xns_exec(argv);
    }

    xns_supervise(argv, run->socket_path, ends[1]);
}

int xns_run_main(int argc, char **argv)
{
    g_auto(GStrv) old_environ = g_get_environ();
    g_auto(GStrv) command     = NULL;
    g_autofree char *plugin   = NULL;
    static xns_run_t run;

    run.named_dir    = getenv(XNS_DIR_ENV);
    run.mount_points = g_ptr_array_new();
    argp_parse(&xns_run_argp, argc, argv, ARGP_IN_ORDER, NULL, &run);

    plugin = xns_run_require(xns_installed_plugin());
    xns_run_choose_dirs(&run);

    if (xns_runtime_find(run.argv[0]) != NULL) {
        command = xns_run_edit_container(&run, plugin);
    } else {
        xns_setenv(XNS_DIR_ENV, "%s", run.shared_dir);
        xns_settings_preload(plugin);
        xns_settings_apply(run.shared_dir, false);
        command = g_strdupv(run.argv);
    }

    if (!run.dry_run) {
        xns_run_start(&run, command);
    }

    xns_run_print(command, old_environ);
    return XNS_EXIT_OK;
}
