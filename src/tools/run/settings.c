/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "settings.h"

#include "fail.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *value;   /* NULL: the directory */
    const char *synonym; /* Another name under which the user may have set it */
} xns_setting_t;

static const xns_setting_t xns_common_settings[] = {
        /* UCX's own order, behind ours: System V would otherwise allocate
         * memory that no other container can map. */
        {"UCX_ALLOC_PRIO", "md:xns,md:sysv,md:posix,thp,md:*,mmap,heap", NULL},

        /* Open MPI uses UCX only if it finds a transport on these lists. */
        {"OMPI_MCA_pml", "ucx", NULL},
        {"OMPI_MCA_opal_common_ucx_tls", "any", "OMPI_MCA_pml_ucx_tls"},
        {"OMPI_MCA_opal_common_ucx_devices", "any", "OMPI_MCA_pml_ucx_devices"},

        /* Its own shared memory is in /dev/shm, which may be private. Version
         * 5 renamed vader to sm. */
        {"OMPI_MCA_btl_vader_backing_directory", NULL,
         "OMPI_MCA_btl_sm_backing_directory"},
        {"OMPI_MCA_osc_sm_backing_directory", NULL, NULL},
        {"OMPI_MCA_osc_rdma_backing_directory", NULL, NULL},
        {"OMPI_MCA_osc_ucx_backing_directory", NULL, NULL},

        /* MPICH's start-up has the ranks of a node meet in /dev/shm. */
        {"MPIR_CVAR_NOLOCAL", "1", "MPIR_CVAR_NO_LOCAL"},
        {NULL, NULL, NULL}};

/* osc sm crashes between ranks with equal pids. Its priority is 100, so this
 * leaves it only MPI_Win_allocate_shared, which version 4's osc ucx lacks. */
static const xns_setting_t xns_pml_ucx_settings[] = {
        {"OMPI_MCA_osc", "ucx,sm", NULL},
        {"OMPI_MCA_osc_ucx_priority", "101", NULL},
        {NULL, NULL, NULL}};

/* Open MPI's cross-memory attach takes a peer's pid on trust. */
static const xns_setting_t xns_container_settings[] = {
        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none", NULL},
        {"OMPI_MCA_smsc", "^cma", NULL},
        {NULL, NULL, NULL}};

void xns_setenv(const char *name, const char *format, ...)
{
    va_list args;
    char *value;

    va_start(args, format);
    if ((vasprintf(&value, format, args) < 0) || (setenv(name, value, 1) < 0)) {
        xns_fail(errno, "cannot set %s", name);
    }

    va_end(args);
    free(value);
}

static bool xns_list_has(const char *list, const char *separators,
                         const char *item)
{
    size_t length;

    for (; *list != '\0'; list += length) {
        list += strspn(list, separators);
        length = strcspn(list, separators);
        if ((length == strlen(item)) && (strncmp(list, item, length) == 0)) {
            return true;
        }
    }

    return false;
}

static void xns_settings_default(const xns_setting_t *setting, const char *dir)
{
    for (; setting->name != NULL; ++setting) {
        if ((getenv(setting->name) == NULL) &&
            ((setting->synonym == NULL) ||
             (getenv(setting->synonym) == NULL))) {
            xns_setenv(setting->name, "%s",
                       setting->value ? setting->value : dir);
        }
    }
}

/* UCX takes transports' names to the letter, and all are in lower case. */
static void xns_tls_clean(char *list)
{
    const char *from;

    for (from = list; *from != '\0'; ++from) {
        if (!isspace((unsigned char)*from)) {
            *list++ = (char)tolower((unsigned char)*from);
        }
    }

    *list = '\0';
}

/* UCX's aliases for shared memory are fixed lists. A leading '^' negates the
 * whole of UCX_TLS, so one more name serves to include and to exclude. */
static void xns_settings_extend_aliases(void)
{
    char *list = getenv("UCX_TLS");

    if (list == NULL) {
        return;
    }

    list = strdupa(list);
    xns_tls_clean(list);
    if (!xns_list_has(list, "^,", "xns") &&
        (xns_list_has(list, "^,", "sm") || xns_list_has(list, "^,", "shm") ||
         xns_list_has(list, "^,", "mm"))) {
        xns_setenv("UCX_TLS", "%s,xns", list);
    } else {
        xns_setenv("UCX_TLS", "%s", list);
    }
}

void xns_settings_preload(const char *plugin)
{
    const char *list = getenv("LD_PRELOAD");

    if (strpbrk(plugin, " :") != NULL) {
        xns_fail(0,
                 "LD_PRELOAD cannot name '%s': install to a path without "
                 "spaces or colons",
                 plugin);
    }

    /* Last, since sanitizers insist on being first. */
    if ((list == NULL) || (*list == '\0')) {
        xns_setenv("LD_PRELOAD", "%s", plugin);
    } else if (!xns_list_has(list, " :", plugin)) {
        xns_setenv("LD_PRELOAD", "%s:%s", list, plugin);
    }
}

void xns_settings_apply(const char *dir, bool in_container)
{
    const char *pml;

    xns_settings_extend_aliases();
    xns_settings_default(xns_common_settings, dir);

    pml = getenv("OMPI_MCA_pml");
    if ((pml != NULL) && (strcmp(pml, "ucx") == 0)) {
        xns_settings_default(xns_pml_ucx_settings, dir);
    }

    if (in_container) {
        xns_settings_default(xns_container_settings, dir);
    }
}
