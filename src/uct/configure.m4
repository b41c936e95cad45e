# SPDX-License-Identifier: BSD-3-Clause
# The plugin takes UCX's public headers, from any release, and links to none.
PKG_CHECK_MODULES([UCX], [ucx >= 1.13])

AM_CONDITIONAL([HOST_X86_64], [test "x$host_cpu" = xx86_64])
AM_CONDITIONAL([HOST_AARCH64], [test "x$host_cpu" = xaarch64])
