/* SPDX-License-Identifier: BSD-3-Clause */

/* For symbols that glibc 2.34 moved, and so gave a new default version. */

#ifndef XNS_PROBE_GLIBC_H_
#define XNS_PROBE_GLIBC_H_

#if defined(__x86_64__)
#define XNS_GLIBC_BASE "GLIBC_2.2.5"
#else
#define XNS_GLIBC_BASE "GLIBC_2.17" /* aarch64 and ppc64le */
#endif

#define XNS_OLDEST_GLIBC(_name) \
    __asm__(".symver " #_name ", " #_name "@" XNS_GLIBC_BASE)

#endif
