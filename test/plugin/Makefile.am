# SPDX-License-Identifier: BSD-3-Clause
check_PROGRAMS += test/plugin/components test/plugin/copies test/plugin/unload
test_plugin_copies_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)
test_plugin_unload_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)

# Position-dependent, to have a copy relocation on any architecture
test_plugin_components_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)
test_plugin_components_CFLAGS   = $(AM_CFLAGS) -fno-pie
test_plugin_components_LDFLAGS  = -no-pie -Wl,--as-needed
test_plugin_components_LDADD    = $(UCX_LIBS) -luct

EXTRA_DIST += test/model/link.pml test/model/memory.pml test/plugin/tsan.supp \
              $(wildcard $(srcdir)/test/plugin/*.py)
