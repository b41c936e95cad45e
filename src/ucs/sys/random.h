/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_RANDOM_H_
#define XNS_RANDOM_H_

#include <stdint.h>

/**
 * A random number other than 0. Where the kernel's generator is out of reach it
 * is still unlikely to repeat, but can be guessed.
 */
uint64_t xns_random_id(void);

#endif
