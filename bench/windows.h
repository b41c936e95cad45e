/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * MPI's one-sided operations, from rank 0 on rank 1. The variant is "created"
 * or "allocated", and then "+fence" or "+lock".
 */

#ifndef BENCH_WINDOWS_H_
#define BENCH_WINDOWS_H_

#include "bench.h"

extern const bench_pattern_t window_patterns[];

void windows_free(void);

#endif
