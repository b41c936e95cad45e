# SPDX-License-Identifier: BSD-3-Clause
libxns_core_la_SOURCES += \
	src/ucs/shm/arena.c \
	src/ucs/shm/arena.h \
	src/ucs/shm/dir.c \
	src/ucs/shm/dir.h \
	src/ucs/shm/file.c \
	src/ucs/shm/file.h \
	src/ucs/shm/owner.c \
	src/ucs/shm/owner.h \
	src/ucs/shm/removed.c \
	src/ucs/shm/removed.h \
	src/ucs/shm/socket.c \
	src/ucs/shm/socket.h \
	src/ucs/shm/unhooked.h
