# SPDX-License-Identifier: BSD-3-Clause
libuct_xns_impl_la_SOURCES += \
	src/uct/sm/guard/guard.c \
	src/uct/sm/guard/guard.h
