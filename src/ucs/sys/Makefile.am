# SPDX-License-Identifier: BSD-3-Clause
# What the plugin carries into foreign images: libc alone, as of glibc 2.28.
noinst_LTLIBRARIES += libxns_core.la
libxns_core_la_SOURCES = \
	src/ucs/sys/compat.h \
	src/ucs/sys/dir.c \
	src/ucs/sys/dir.h \
	src/ucs/sys/error.c \
	src/ucs/sys/error.h \
	src/ucs/sys/file.c \
	src/ucs/sys/file.h \
	src/ucs/sys/identity.c \
	src/ucs/sys/identity.h
