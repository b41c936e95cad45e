/* SPDX-License-Identifier: BSD-3-Clause */

/* Where each side runs, against where its memory is. */

#include "config.h"

#include "tools/doctor/diagnosis.h"
#include "tools/doctor/text.h"

#include <numa.h>
#include <string.h>

typedef struct bitmask xns_mask_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xns_mask_t, numa_bitmask_free)

static char *xns_status_list(xns_target_t *target, const char *key)
{
    g_autoptr(GString) status = xns_target_ask(target, XNS_ASK_PROC, "status");
    const char *list = xns_text_field(status ? status->str : NULL, key);

    return (list != NULL) ? g_strndup(list, strspn(list, "0123456789,-"))
                          : g_strdup("");
}

static bool xns_masks_meet(const xns_mask_t *a, const xns_mask_t *b)
{
    for (unsigned i = 0; i < a->size; ++i) {
        if (numa_bitmask_isbitset(a, i) && numa_bitmask_isbitset(b, i)) {
            return true;
        }
    }

    return false;
}

static char *xns_node_names(const xns_mask_t *nodes)
{
    GString *names = g_string_new(NULL);

    for (int node = 0; node <= numa_max_node(); ++node) {
        if (numa_bitmask_isbitset(nodes, node)) {
            g_string_append_printf(names, "%s%d", names->len ? "," : "", node);
        }
    }

    return g_string_free(names, FALSE);
}

/* The nodes with memory on which it may run */
static xns_mask_t *xns_cpu_nodes(xns_target_t *target)
{
    g_autofree char *list       = xns_status_list(target, "Cpus_allowed_list:");
    xns_mask_t *nodes           = numa_allocate_nodemask();
    g_autoptr(xns_mask_t) local = numa_allocate_cpumask();
    g_autoptr(xns_mask_t) cpus  = *list ? numa_parse_cpustring_all(list) : NULL;

    for (int node = 0; (cpus != NULL) && (node <= numa_max_node()); ++node) {
        if (numa_bitmask_isbitset(numa_nodes_ptr, node) &&
            (numa_node_size64(node, NULL) > 0) &&
            (numa_node_to_cpus(node, local) == 0) &&
            xns_masks_meet(cpus, local)) {
            numa_bitmask_setbit(nodes, node);
        }
    }

    return nodes;
}

static void xns_check_pages(xns_diagnosis_t *diag, int side,
                            const xns_mask_t *nodes, const char *names)
{
    g_autoptr(GString) maps =
            xns_target_ask(diag->sides[side], XNS_ASK_NUMA_MAPS, "numa_maps");
    int count                 = numa_max_node() + 1;
    g_autofree guint64 *pages = g_new0(guint64, count);
    guint64 near = 0, far = 0;
    int fullest = 0;

    xns_count_numa_pages(maps ? maps->str : "", pages, count);
    for (int node = 0; node < count; ++node) {
        *(numa_bitmask_isbitset(nodes, node) ? &near : &far) += pages[node];
        fullest = (pages[node] > pages[fullest]) ? node : fullest;
    }

    if (far > near) {
        xns_cure(xns_find(diag, side, XNS_FAULT, "numa-remote-memory",
                          "it runs on node %s, but most of its memory is "
                          "elsewhere, above all on node %d",
                          names, fullest),
                 "bind it before it allocates, with numactl --localalloc in "
                 "place of any --membind or --preferred");
    }
}

static void xns_check_memory(xns_diagnosis_t *diag, int side,
                             const xns_mask_t *nodes, const char *names)
{
    g_autofree char *list =
            xns_status_list(diag->sides[side], "Mems_allowed_list:");
    g_autoptr(xns_mask_t) allowed =
            *list ? numa_parse_nodestring_all(list) : NULL;

    if ((allowed == NULL) || xns_masks_meet(nodes, allowed)) {
        xns_check_pages(diag, side, nodes, names);
        return;
    }

    xns_cure(
            xns_find(
                    diag, side, XNS_FAULT, "numa-cpuset",
                    "it runs on node %s, but its cpuset allows only the memory "
                    "of node %s",
                    names, list),
            "add node %s to cpuset.mems (a runtime's --cpuset-mems)", names);
}

static void xns_check_placement(xns_diagnosis_t *diag)
{
    g_autoptr(xns_mask_t) a  = xns_cpu_nodes(diag->sides[0]);
    g_autoptr(xns_mask_t) b  = xns_cpu_nodes(diag->sides[1]);
    g_autofree char *a_names = xns_node_names(a);
    g_autofree char *b_names = xns_node_names(b);

    if ((*a_names == '\0') || (*b_names == '\0')) {
        return;
    }

    xns_check_memory(diag, 0, a, a_names);
    xns_check_memory(diag, 1, b, b_names);

    /* A job that fills the machine has such pairs. */
    if (!xns_masks_meet(a, b)) {
        xns_cure(
                xns_find(diag, XNS_BOTH_SIDES, XNS_NOTE, "numa-apart",
                         "A runs on node %s and B on node %s, so every message "
                         "crosses between nodes",
                         a_names, b_names),
                "put ranks that talk most on one node: mpirun --map-by core, "
                "or "
                "srun --distribution=block:block");
    }
}

void xns_check_numa(xns_diagnosis_t *diag)
{
    /* Not numa_available(), which fails under a runtime's seccomp filter. */
    if (numa_max_node() > 0) {
        xns_check_placement(diag);
    }
}
