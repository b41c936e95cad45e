/* SPDX-License-Identifier: BSD-3-Clause */

/* For our own invariants, never for what a peer or a user has written. */

#ifndef XNS_INVARIANT_H_
#define XNS_INVARIANT_H_

#include <assert.h>

/* As in UCX, they are compiled in only with --enable-assertions. */
#ifdef XNS_ENABLE_ASSERT
#define xns_assert(_condition) assert(_condition)
#else
#define xns_assert(_condition) ((void)sizeof(!(_condition)))
#endif

#endif
