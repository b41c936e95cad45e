# SPDX-License-Identifier: BSD-3-Clause
# The tests build these with flags of their own. Here they get the warnings.
check_LTLIBRARIES += test/doctor/libsources.la
test_doctor_libsources_la_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS) \
                                     $(DOCTOR_CFLAGS)
test_doctor_libsources_la_SOURCES  = \
	test/doctor/fuzz/query.c \
	test/doctor/fuzz/text.c \
	test/doctor/legacy_verbs.c

EXTRA_DIST += test/doctor/fuzz/corpus test/guest.py \
              $(wildcard $(srcdir)/test/doctor/*.py)
