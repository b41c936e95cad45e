/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stands in for a libibverbs from before rdma-core, as far as the probe uses
 * it. Like that library it sends commands to the real device by write(), so
 * what fails after fork() is failed by the kernel.
 */

#include "config.h"

#include <fcntl.h>
#include <rdma/ib_user_verbs.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#pragma GCC visibility push(default)
void **ibv_get_device_list(int *count);
const char *ibv_get_device_name(void *device);
void *ibv_open_device(void *device);
void *ibv_alloc_pd(void *context);
#pragma GCC visibility pop

static int device_fd;

/* Both commands hold only the address of their response. */
static void *send_command(uint32_t command, size_t response_size)
{
    static uint64_t response[2];
    struct {
        struct ib_uverbs_cmd_hdr header;
        uint64_t response;
    } message = {{command, sizeof(message) / 4, response_size / 4},
                 (uintptr_t)response};

    return (write(device_fd, &message, sizeof(message)) > 0) ? response : NULL;
}

void **ibv_get_device_list(int *count)
{
    static void *devices[] = {&device_fd, NULL};

    return devices;
}

const char *ibv_get_device_name(void *device)
{
    return "rxe0";
}

void *ibv_open_device(void *device)
{
    device_fd = open("/dev/infiniband/uverbs0", O_RDWR);
    return send_command(IB_USER_VERBS_CMD_GET_CONTEXT,
                        sizeof(struct ib_uverbs_get_context_resp));
}

void *ibv_alloc_pd(void *context)
{
    return send_command(IB_USER_VERBS_CMD_ALLOC_PD,
                        sizeof(struct ib_uverbs_alloc_pd_resp));
}
