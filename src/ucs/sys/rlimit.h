/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_RLIMIT_H_
#define XNS_RLIMIT_H_

#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

/** The soft limit, or SIZE_MAX if there is none. */
static inline size_t xns_rlimit(int resource)
{
    struct rlimit limit;

    return (getrlimit(resource, &limit) == 0) ? limit.rlim_cur : SIZE_MAX;
}

/** How much of a limited address space a mapping that is not in use may take.
 */
static inline size_t xns_spare_address_space(void)
{
    return xns_rlimit(RLIMIT_AS) / 32;
}

#endif
