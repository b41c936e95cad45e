# SPDX-License-Identifier: BSD-3-Clause
# What the plugin carries into foreign images: libc alone, as of glibc 2.17.
noinst_LTLIBRARIES += libxns_core.la
libxns_core_la_SOURCES = \
	src/ucs/sys/compat.h \
	src/ucs/sys/error.c \
	src/ucs/sys/error.h \
	src/ucs/sys/fork.c \
	src/ucs/sys/fork.h \
	src/ucs/sys/fs.c \
	src/ucs/sys/fs.h \
	src/ucs/sys/hash.h \
	src/ucs/sys/identity.c \
	src/ucs/sys/identity.h \
	src/ucs/sys/invariant.h \
	src/ucs/sys/list.h \
	src/ucs/sys/notice.c \
	src/ucs/sys/notice.h \
	src/ucs/sys/path.h \
	src/ucs/sys/random.c \
	src/ucs/sys/random.h \
	src/ucs/sys/rlimit.h \
	src/ucs/sys/switches.c \
	src/ucs/sys/switches.h

# The rest of libxns, within the same limits. The command and the doctor's probe
# link it statically, and use its inner headers.
noinst_LTLIBRARIES += libxns_access.la
libxns_access_la_SOURCES = \
	src/ucs/sys/access.c \
	src/ucs/sys/access.h \
	src/ucs/sys/answer.h \
	src/ucs/sys/creds.c \
	src/ucs/sys/creds.h \
	src/ucs/sys/pack.c \
	src/ucs/sys/proc.c \
	src/ucs/sys/proc.h \
	src/ucs/sys/process.c \
	src/ucs/sys/process.h \
	src/ucs/sys/take.c

# Not all of libxns_core.la: that would bring its fork handlers.
lib_LTLIBRARIES += libxns.la
libxns_la_SOURCES = src/ucs/sys/error.c src/ucs/sys/fs.c src/ucs/sys/identity.c
libxns_la_LIBADD  = libxns_access.la
libxns_la_LDFLAGS = -version-info 0:0:0 -no-undefined \
                    -Wl,--version-script=$(srcdir)/src/ucs/sys/libxns.map
EXTRA_libxns_la_DEPENDENCIES = src/ucs/sys/libxns.map

xnsincludedir      = $(includedir)/xns
xnsinclude_HEADERS = src/ucs/sys/include/xns/xns.h
pkgconfigdir       = $(libdir)/pkgconfig
pkgconfig_DATA     = src/ucs/sys/xns.pc
EXTRA_DIST        += src/ucs/sys/libxns.map
dist_doc_DATA      = examples/reach.c

dist_man_MANS += \
	docs/man/xns.3 \
	docs/man/xns_access.3 \
	docs/man/xns_answer_name.3 \
	docs/man/xns_identity_changes.3 \
	docs/man/xns_identity_free.3 \
	docs/man/xns_identity_pack.3 \
	docs/man/xns_identity_take.3 \
	docs/man/xns_identity_unpack.3 \
	docs/man/xns_last_error.3 \
	docs/man/xns_mechanism_name.3 \
	docs/man/xns_same_boot.3 \
	docs/man/xns_same_namespace.3 \
	docs/man/xns_same_user.3
