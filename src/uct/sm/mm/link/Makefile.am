# SPDX-License-Identifier: BSD-3-Clause
libuct_xns_impl_la_SOURCES += \
	src/uct/sm/mm/link/pool.c \
	src/uct/sm/mm/link/pool.h \
	src/uct/sm/mm/link/rx_link.c \
	src/uct/sm/mm/link/rx_link.h \
	src/uct/sm/mm/link/segment.c \
	src/uct/sm/mm/link/segment.h \
	src/uct/sm/mm/link/slot.c \
	src/uct/sm/mm/link/slot.h \
	src/uct/sm/mm/link/tx_link.c \
	src/uct/sm/mm/link/tx_link.h
