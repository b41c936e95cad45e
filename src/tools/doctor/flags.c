/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "flags.h"

#include <string.h>
#include <unistd.h>

/* Words, in which {1} and {2} stand for a name and value, or a uid and gid */
static const struct {
    const xns_runtime_t *runtime;
    const char *flags[XNS_FLAG_LAST];
} xns_spellings[] = {
        {&xns_podman,
         {[XNS_FLAG_SETENV]    = "--env={1}={2}",
          [XNS_FLAG_KEEP_USER] = "--userns=keep-id --user={1}:{2}",
          [XNS_FLAG_LAUNCHER_VARIABLES] =
                  "--env=PMIX_* --env=PMI_* --env=OMPI_*",
          [XNS_FLAG_HOST_NETWORK] = "--network=host",
          [XNS_FLAG_NO_SECCOMP]   = "--security-opt=seccomp=unconfined",
          [XNS_FLAG_MEMLOCK]      = "--ulimit=memlock=-1:-1"}},
        {&xns_docker,
         {[XNS_FLAG_SETENV]       = "--env={1}={2}",
          [XNS_FLAG_KEEP_USER]    = "--user={1}:{2}",
          [XNS_FLAG_HOST_NETWORK] = "--network=host",
          [XNS_FLAG_NO_SECCOMP]   = "--security-opt=seccomp=unconfined",
          [XNS_FLAG_MEMLOCK]      = "--ulimit=memlock=-1:-1"}},
        {&xns_charliecloud,
         {[XNS_FLAG_SETENV]    = "--set-env={1}={2}",
          [XNS_FLAG_KEEP_USER] = "--uid={1} --gid={2}"}},
        {&xns_bubblewrap,
         {[XNS_FLAG_SETENV]       = "--setenv {1} {2}",
          [XNS_FLAG_KEEP_USER]    = "--uid {1} --gid {2}",
          [XNS_FLAG_HOST_NETWORK] = "--share-net"}}};

static char *xns_flag_expand(const char *word, const char *first,
                             const char *second)
{
    GString *result = g_string_new(NULL);

    for (; *word != '\0'; ++word) {
        if (*word == '{') {
            g_string_append(result, (word[1] == '1') ? first : second);
            word += 2;
        } else {
            g_string_append_c(result, *word);
        }
    }

    return g_string_free(result, FALSE);
}

static void xns_propose_with(const xns_diagnosis_t *diag,
                             xns_finding_t *finding, xns_flag_t flag,
                             const char *first, const char *second)
{
    const xns_runtime_t *runtime =
            diag->runtime_argv ? xns_runtime_find(diag->runtime_argv[0]) : NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(xns_spellings); ++i) {
        if ((xns_spellings[i].runtime == runtime) &&
            (xns_spellings[i].flags[flag] != NULL)) {
            g_auto(GStrv) words =
                    g_strsplit(xns_spellings[i].flags[flag], " ", -1);

            for (char **word = words; *word != NULL; ++word) {
                g_ptr_array_add(finding->flags,
                                xns_flag_expand(*word, first, second));
            }
        }
    }
}

void xns_propose(const xns_diagnosis_t *diag, xns_finding_t *finding,
                 xns_flag_t flag)
{
    g_autofree char *uid = g_strdup_printf("%u", geteuid());
    g_autofree char *gid = g_strdup_printf("%u", getegid());

    xns_propose_with(diag, finding, flag, uid, gid);
}

void xns_propose_setenv(const xns_diagnosis_t *diag, xns_finding_t *finding,
                        const char *name, const char *value)
{
    xns_propose_with(diag, finding, XNS_FLAG_SETENV, name, value);
}

void xns_propose_bind(const xns_diagnosis_t *diag, xns_finding_t *finding,
                      const char *source, const char *target,
                      xns_bind_mode_t mode)
{
    g_autofree char *paths = g_strconcat(source, target, NULL);
    xns_container_t *container;
    guint given;

    if (diag->runtime_argv == NULL) {
        return;
    }

    container = xns_container_parse(diag->runtime_argv);
    given     = container->options->len;
    if (strpbrk(paths, container->runtime->separators) == NULL) {
        xns_container_bind(container, source, target, mode);
    }

    for (guint i = given; i < container->options->len; ++i) {
        g_ptr_array_add(finding->flags, g_strdup(container->options->pdata[i]));
    }

    xns_container_free(container);
}
