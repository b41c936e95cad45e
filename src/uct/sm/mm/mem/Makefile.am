# SPDX-License-Identifier: BSD-3-Clause
libuct_xns_impl_la_SOURCES += \
	src/uct/sm/mm/mem/exporter.c \
	src/uct/sm/mm/mem/exporter.h \
	src/uct/sm/mm/mem/lock.c \
	src/uct/sm/mm/mem/lock.h \
	src/uct/sm/mm/mem/mapping.c \
	src/uct/sm/mm/mem/mapping.h \
	src/uct/sm/mm/mem/md.c \
	src/uct/sm/mm/mem/md.h \
	src/uct/sm/mm/mem/memory.c \
	src/uct/sm/mm/mem/memory.h \
	src/uct/sm/mm/mem/region.c \
	src/uct/sm/mm/mem/region.h \
	src/uct/sm/mm/mem/rkey.c \
	src/uct/sm/mm/mem/rkey.h \
	src/uct/sm/mm/mem/settings.c \
	src/uct/sm/mm/mem/settings.h
