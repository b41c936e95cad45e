/* SPDX-License-Identifier: BSD-3-Clause */

/* The one place that reaches into the plugin: four billion requests, which a
 * test has no time for, are taken as made. */

#ifndef TEST_AGE_H_
#define TEST_AGE_H_

#include <uct/api/uct.h>

BEGIN_C_DECLS

/** Set the counters of an unused link's operations and requests. */
void age_link(uct_ep_h ep, uct_iface_h target, uint32_t count);

END_C_DECLS

#endif
