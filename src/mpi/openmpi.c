/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "openmpi.h"

#include "mca.h"
#include "settings.h"
#include "ucs/sys/file.h"
#include "ucs/sys/list.h"

#include <stdio.h>
#include <stdlib.h>

#define XNS_PML_ENV  XNS_MCA(pml)
#define XNS_GATE_ENV XNS_MCA(opal_common_ucx_tls)

/* Negative, and so no pid. 0 where pids tell the ranks apart. */
static pid_t xns_openmpi_mark;

/* "a,b" names components, and "^a,b" only leaves some out. */
static bool xns_openmpi_names_some(const char *list)
{
    return (list != NULL) && (*list != '\0') && (*list != '^');
}

static bool xns_openmpi_names_ucx_alone(void)
{
    const char *pml = xns_mca_get(XNS_PML_ENV).value;

    return (pml != NULL) && (strcmp(pml, "ucx") == 0);
}

/* Debian and conda-forge ship "pml = ^ucx", which is nobody's choice. */
static bool xns_openmpi_has_chosen(const xns_mca_param_t *pml)
{
    bool has_ucx =
            (pml->value != NULL) && xns_list_has(pml->value, "^,", "ucx");

    if (xns_openmpi_names_some(pml->value)) {
        return !has_ucx;
    }

    return (has_ucx && !pml->is_packaged) ||
           xns_openmpi_names_some(xns_mca_get(XNS_MCA(btl)).value) ||
           xns_openmpi_names_some(xns_mca_get(XNS_MCA(mtl)).value);
}

static void xns_openmpi_set_without_ucx(const char *variable,
                                        const char *exclusions)
{
    char *words = strdupa(exclusions);
    char *rest  = alloca(strlen(exclusions) + 1);
    char *end   = rest;
    char *state;

    *end = '\0';
    for (char *word = strtok_r(words, "^,", &state); word != NULL;
         word       = strtok_r(NULL, "^,", &state)) {
        if (strcmp(word, "ucx") != 0) {
            end = stpcpy(stpcpy(end, (end == rest) ? "^" : ","), word);
        }
    }

    setenv(variable, rest, 1);
}

/* Let a framework have its component ucx, if only the package excludes it.
 * Returns false if that would not load, and Open MPI say so in every rank. */
static bool xns_openmpi_admit_ucx(const char *variable, const char *component)
{
    const xns_mca_param_t list = xns_mca_get(variable);

    if (!list.is_packaged || (*list.value != '^') ||
        !xns_list_has(list.value, "^,", "ucx")) {
        return true;
    }

    if (!xns_mca_component_loads(component)) {
        return false;
    }

    xns_openmpi_set_without_ucx(variable, list.value);
    return true;
}

/* One pml serves all peers. So to offer UCX is to move the traffic between the
 * nodes to it as well, and only a user who has prepared for that wants it. */
static bool xns_openmpi_may_use_ucx_between_nodes(const xns_rank_t *rank)
{
    return (rank->switches.required || (getenv("UCX_NET_DEVICES") != NULL)) &&
           !xns_mca_is_set(XNS_MCA(btl_tcp_if_include)) &&
           !xns_mca_is_set(XNS_MCA(btl_tcp_if_exclude));
}

/* All ranks must choose the same pml, so on several nodes nothing that holds
 * for one node alone may count. */
static bool xns_openmpi_may_offer(xns_rank_t *rank, const xns_mca_param_t *pml)
{
    if (xns_openmpi_has_chosen(pml)) {
        xns_rank_explain(rank, XNS_BY_CHOICE,
                         "Open MPI's parameters pml, btl or mtl choose "
                         "another transport than UCX");
        return false;
    }

    if (rank->job.one_node) {
        return rank->switches.required ||
               !(rank->facts.bits & (XNS_FACT_NO_XNS | XNS_FACT_NO_PLUGIN));
    }

    if (!xns_openmpi_may_use_ucx_between_nodes(rank)) {
        xns_rank_explain(rank, XNS_FOR_JOB,
                         "on several nodes Open MPI keeps its own transports, "
                         "unless it is given --mca pml ucx");
        return false;
    }

    return true;
}

static void xns_openmpi_offer(xns_rank_t *rank)
{
    if (!xns_openmpi_admit_ucx(XNS_PML_ENV, "pml_ucx")) {
        xns_rank_explain(rank, XNS_FOR_JOB,
                         "Open MPI's pml ucx does not load; is UCX installed?");
        return;
    }

    xns_rank_explain(rank, XNS_FOR_JOB,
                     "this Open MPI has no pml ucx, or prefers another");
    rank->offers_ucx = !xns_mca_is_set(XNS_GATE_ENV) &&
                       !xns_mca_is_set(XNS_MCA(pml_ucx_tls));
    xns_mpi_settings_apply(rank->mpi,
                           rank->job.one_node ? XNS_WHEN_UCX_OFFERED
                                              : XNS_WHEN_UCX_OFFERED_ON_NODES,
                           xns_mca_is_set);
}

void xns_openmpi_prepare(xns_rank_t *rank, const void *library, int major)
{
    xns_mca_param_t pml;

    rank->mpi = (major >= 5)   ? XNS_MPI_OPEN_MPI_5
                : (major == 4) ? XNS_MPI_OPEN_MPI_4
                               : XNS_MPI_OPEN_MPI_3;
    xns_mca_read_files(library);
    xns_rank_apply_facts(rank, xns_mca_is_set);
    if (xns_has_own_pids()) {
        xns_openmpi_mark = -(pid_t)(xns_random_id() >> 34) - 1;
    }

    pml = xns_mca_get(XNS_PML_ENV);
    if (xns_openmpi_names_ucx_alone()) {
        xns_mpi_settings_apply(rank->mpi, XNS_WHEN_UCX_NAMED, xns_mca_is_set);
    } else if (xns_openmpi_may_offer(rank, &pml)) {
        xns_openmpi_offer(rank);
    }
}

/* Open MPI opens its pml before its osc. Version 4's osc ucx takes any UCX. */
void xns_openmpi_pml_has_xns(const xns_rank_t *rank)
{
    if ((rank->mpi == XNS_MPI_OPEN_MPI_4) &&
        ((rank->offers_ucx && rank->job.one_node) ||
         xns_openmpi_names_ucx_alone())) {
        xns_openmpi_admit_ucx(XNS_MCA(osc), "osc_ucx");
        xns_mpi_settings_apply(rank->mpi, XNS_WHEN_PML_ON_XNS, xns_mca_is_set);
    }
}

/* Spawned ranks get our variables, and need our pml even without the plugin. */
void xns_openmpi_confirm_offer(void)
{
    setenv(XNS_GATE_ENV, "any", 1);
}

void xns_openmpi_segment_created(xns_openmpi_segment_t *segment)
{
    if ((xns_openmpi_mark != 0) && (segment->creator == getpid())) {
        segment->creator = xns_openmpi_mark;
    }
}

void *xns_openmpi_segment_attach(xns_openmpi_segment_t *segment,
                                 void *(*attach)(xns_openmpi_segment_t *))
{
    void *address;

    if ((xns_openmpi_mark == 0) || (segment->creator != xns_openmpi_mark)) {
        return attach(segment);
    }

    segment->creator = getpid();
    address          = attach(segment);
    segment->creator = xns_openmpi_mark;
    return address;
}
