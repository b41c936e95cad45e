# SPDX-License-Identifier: BSD-3-Clause
libuct_xns_impl_la_SOURCES += \
	src/uct/sm/mm/wire/bell.h \
	src/uct/sm/mm/wire/ring.h \
	src/uct/sm/mm/wire/wire.h
