# SPDX-License-Identifier: BSD-3-Clause
# The tests build these with flags of their own. Here they get the warnings.
check_LTLIBRARIES += test/libxns/libsources.la
test_libxns_libsources_la_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS) \
                                     -I$(srcdir)/src/ucs/sys/include
test_libxns_libsources_la_SOURCES  = \
	examples/reach.c \
	test/libxns/fuzz/fuzz.h \
	test/libxns/fuzz/identity.c \
	test/libxns/fuzz/proc.c

EXTRA_DIST += test/libxns/fuzz/corpus $(wildcard $(srcdir)/test/libxns/*.py)
