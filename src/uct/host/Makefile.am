# SPDX-License-Identifier: BSD-3-Clause
libuct_xns_impl_la_SOURCES += \
	src/uct/host/adapter.h \
	src/uct/host/component.c \
	src/uct/host/config.c \
	src/uct/host/iface.c \
	src/uct/host/layout.h \
	src/uct/host/libucx.c \
	src/uct/host/libucx.h \
	src/uct/host/loader.c \
	src/uct/host/loader.h \
	src/uct/host/md.c \
	src/uct/host/measure.c \
	src/uct/host/measure_md.c \
	src/uct/host/release.h \
	src/uct/host/stock.c \
	src/uct/host/stock.h \
	src/uct/host/thread.c \
	src/uct/host/thread.h \
	src/uct/host/transport.h
