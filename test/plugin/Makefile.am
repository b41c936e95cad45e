# SPDX-License-Identifier: BSD-3-Clause
check_PROGRAMS += test/plugin/unload
test_plugin_unload_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)

EXTRA_DIST += test/model/link.pml $(wildcard $(srcdir)/test/plugin/*.py)
