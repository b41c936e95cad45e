# SPDX-License-Identifier: BSD-3-Clause
# test/plugin runs these. xns_gtest links to UCX, and takes the plugin by preload.
EXTRA_DIST += test/gtest/.clang-tidy

if HAVE_GTEST
check_PROGRAMS += xns_gtest

xns_gtest_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CFLAGS) $(GTEST_CFLAGS)
xns_gtest_LDADD    = $(UCX_LIBS) -luct -lucs $(GTEST_LIBS)
xns_gtest_SOURCES  = \
	test/gtest/common/base.cc \
	test/gtest/common/base.h \
	test/gtest/common/memory.cc \
	test/gtest/common/memory.h \
	test/gtest/common/node.cc \
	test/gtest/common/node.h \
	test/gtest/common/system.cc \
	test/gtest/common/system.h \
	test/gtest/common/test.cc \
	test/gtest/common/test.h \
	test/gtest/test_events.cc \
	test/gtest/test_messages.cc

# Optimizing the tests would take longer than running them does.
$(xns_gtest_OBJECTS): CXXFLAGS += -O0
endif
