/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "settings.h"

#include "ucs/shm/dir.h"

#include <stdlib.h>

/* clang-format off */
const xns_mpi_setting_t xns_mpi_settings[] = {
    /* Each of these takes a peer's pid on trust. Open MPI 4 has no windows over
     * shared memory with "none", and version 3 does not know "emulated". */
    {XNS_WHEN_NO_ATTACH, XNS_MPI_OPEN_MPI_3,
     XNS_MCA(btl_vader_single_copy_mechanism), "none", NULL},
    {XNS_WHEN_NO_ATTACH, XNS_MPI_OPEN_MPI_4,
     XNS_MCA(btl_vader_single_copy_mechanism), "emulated", NULL},
    {XNS_WHEN_NO_ATTACH, XNS_MPI_OPEN_MPI_5, XNS_MCA(smsc), "^cma", NULL},
    {XNS_WHEN_NO_ATTACH, XNS_MPI_MPICH,
     XNS_MPICH_CMA_ENV, "0", "MPICH_CH4_CMA_ENABLE"},
    {XNS_WHEN_NO_ATTACH, XNS_MPI_MPICH, "MV2_SMP_USE_CMA", "0", NULL},
    {XNS_WHEN_NO_ATTACH, XNS_MPI_OPEN_MPI | XNS_MPI_MPICH,
     "FI_SHM_DISABLE_CMA", "1", NULL},

    /* sharedfp sm locks with sem_open(), which has no other directory. Nor has
     * MPICH, whose ranks then each count as a node. */
    {XNS_WHEN_NO_SHM, XNS_MPI_OPEN_MPI, XNS_MCA(btl_vader_backing_directory),
     NULL, XNS_MCA(btl_sm_backing_directory)},
    {XNS_WHEN_NO_SHM, XNS_MPI_OPEN_MPI,
     XNS_MCA(osc_sm_backing_directory), NULL, NULL},
    {XNS_WHEN_NO_SHM, XNS_MPI_OPEN_MPI,
     XNS_MCA(osc_rdma_backing_directory), NULL, NULL},
    {XNS_WHEN_NO_SHM, XNS_MPI_OPEN_MPI_5,
     XNS_MCA(osc_ucx_backing_directory), NULL, NULL},
    {XNS_WHEN_NO_SHM, XNS_MPI_OPEN_MPI, XNS_MCA(sharedfp), "^sm", NULL},
    {XNS_WHEN_NO_SHM, XNS_MPI_MPICH,
     "MPIR_CVAR_NOLOCAL", "1", "MPIR_CVAR_NO_LOCAL"},

    /* Open MPI's own windows are files, which it names to peers by path. */
    {XNS_WHEN_NO_PATH, XNS_MPI_OPEN_MPI,
     XNS_MCA(osc_ucx_priority), "102", NULL},

    /* Open MPI uses UCX only if it has a transport on the first list, and
     * prefers it to ob1 only for a device on the second. */
    {XNS_WHEN_UCX_NAMED, XNS_MPI_OPEN_MPI,
     XNS_MCA(opal_common_ucx_tls), "any", XNS_MCA(pml_ucx_tls)},
    {XNS_WHEN_UCX_OFFERED, XNS_MPI_OPEN_MPI,
     XNS_MCA(opal_common_ucx_tls), "xns", XNS_MCA(pml_ucx_tls)},
    {XNS_WHEN_UCX_OFFERED, XNS_MPI_OPEN_MPI,
     XNS_MCA(opal_common_ucx_devices), "any", XNS_MCA(pml_ucx_devices)},

    /* Those lists would promote osc ucx too, which loses puts once there are
     * some 340 windows. This is its priority without a listed device. */
    {XNS_WHEN_UCX_OFFERED_WITHOUT_MLX, XNS_MPI_OPEN_MPI_5,
     XNS_MCA(osc_ucx_priority), "9", NULL},

    /* Windows then go to osc sm (100) if it can have them, and else to osc ucx
     * (60). osc rdma, which is first by default, emulates its atomics. */
    {XNS_WHEN_PML_ON_XNS, XNS_MPI_OPEN_MPI_4,
     XNS_MCA(osc_rdma_priority), "50", NULL},

    /* When btl uct runs out of fragments it has consumed the message already,
     * and ob1 sends it without its data through the next btl. So sm must rank
     * below uct, which has 65536. */
    {XNS_WHEN_BTL_ON_XNS, XNS_MPI_OPEN_MPI,
     XNS_MCA(btl_vader_exclusivity), "65535", XNS_MCA(btl_sm_exclusivity)},

    {.name = NULL}};
/* clang-format on */

const char *xns_when_text(xns_when_t when)
{
    static const char *const texts[XNS_WHEN_LAST] = {
            [XNS_WHEN_NO_ATTACH] = "cross-memory attach between ranks fails",
            [XNS_WHEN_NO_SHM]    = "ranks have no /dev/shm in common",
            [XNS_WHEN_NO_PATH] =
                    "they also see the shared directory at different paths",
            [XNS_WHEN_UCX_NAMED]   = "pml ucx is named",
            [XNS_WHEN_UCX_OFFERED] = "UCX is offered, and has xns",
            [XNS_WHEN_UCX_OFFERED_WITHOUT_MLX] =
                    "the node also has no Mellanox device",
            [XNS_WHEN_PML_ON_XNS] = "pml ucx has xns",
            [XNS_WHEN_BTL_ON_XNS] = "btl uct is given xns"};

    return texts[when];
}

static bool xns_mpi_is_set(const char *name, bool (*is_in_file)(const char *))
{
    return (name != NULL) && ((getenv(name) != NULL) ||
                              ((is_in_file != NULL) && is_in_file(name)));
}

void xns_mpi_settings_apply(unsigned mpis, xns_when_t when,
                            bool (*is_in_file)(const char *name))
{
    const char *value;

    for (const xns_mpi_setting_t *setting = xns_mpi_settings;
         setting->name != NULL; ++setting) {
        value = setting->value ? setting->value : getenv(XNS_DIR_ENV);
        if ((setting->when == when) && (setting->mpis & mpis) &&
            (value != NULL) && !xns_mpi_is_set(setting->name, is_in_file) &&
            !xns_mpi_is_set(setting->synonym, is_in_file)) {
            setenv(setting->name, value, 1);
        }
    }
}
