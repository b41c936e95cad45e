# SPDX-License-Identifier: BSD-3-Clause
libxns_core_la_SOURCES += \
	src/ucs/shm/dir.c \
	src/ucs/shm/dir.h \
	src/ucs/shm/file.c \
	src/ucs/shm/file.h
