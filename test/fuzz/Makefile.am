# SPDX-License-Identifier: BSD-3-Clause
# Any build checks the source; test/plugin links it, in a build with clang.
check_LTLIBRARIES += libxns_fuzz.la
libxns_fuzz_la_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)
libxns_fuzz_la_SOURCES  = test/fuzz/transport.cc
$(libxns_fuzz_la_OBJECTS): CXXFLAGS += -O0

EXTRA_DIST += test/fuzz/corpus

EXTRA_PROGRAMS += xns_fuzz
xns_fuzz_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS)
xns_fuzz_LDFLAGS  = -fsanitize=fuzzer
xns_fuzz_LDADD    = libxns_fuzz.la libxns_harness.la libuct_xns_impl.la \
                    $(UCX_LIBS) -luct -lucs
xns_fuzz_SOURCES  = src/uct/plugin.c
nodist_EXTRA_xns_fuzz_SOURCES = link-as-c++.cc
