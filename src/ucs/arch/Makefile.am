# SPDX-License-Identifier: BSD-3-Clause
noinst_LTLIBRARIES += libxns_arch.la
libxns_arch_la_SOURCES = \
	src/ucs/arch/cache.c \
	src/ucs/arch/cache.h \
	src/ucs/arch/copy.c \
	src/ucs/arch/copy.h \
	src/ucs/arch/copy_generic.c \
	src/ucs/arch/copy_swap.h \
	src/ucs/arch/cpu.h \
	src/ucs/arch/store_tuner.c \
	src/ucs/arch/store_tuner.h

if HOST_X86_64
libxns_arch_la_SOURCES += src/ucs/arch/copy_avx2.c src/ucs/arch/copy_sse2.c
endif
if HOST_AARCH64
libxns_arch_la_SOURCES += src/ucs/arch/copy_neon.c
endif
