# SPDX-License-Identifier: BSD-3-Clause
libuct_xns_impl_la_SOURCES += \
	src/uct/sm/mm/rma/atomic.h \
	src/uct/sm/mm/rma/cq.c \
	src/uct/sm/mm/rma/cq.h \
	src/uct/sm/mm/rma/exchange.c \
	src/uct/sm/mm/rma/exchange.h \
	src/uct/sm/mm/rma/initiator.c \
	src/uct/sm/mm/rma/initiator.h \
	src/uct/sm/mm/rma/op_queue.c \
	src/uct/sm/mm/rma/op_queue.h \
	src/uct/sm/mm/rma/shuttle.c \
	src/uct/sm/mm/rma/shuttle.h \
	src/uct/sm/mm/rma/target.c \
	src/uct/sm/mm/rma/target.h
