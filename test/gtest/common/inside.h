/* SPDX-License-Identifier: BSD-3-Clause */

/* The one place that reaches into the plugin, for what a test cannot bring
 * about: four billion requests, or cores that share no cache. */

#ifndef TEST_INSIDE_H_
#define TEST_INSIDE_H_

#include <uct/api/uct.h>

BEGIN_C_DECLS

/** Set the counters of an unused link's operations and requests. */
void age_link(uct_ep_h ep, uct_iface_h target, uint32_t count);

/** Have the target serve the next thousand or so gets with streaming stores. */
void prefer_streaming(uct_ep_h ep, uct_iface_h target);

END_C_DECLS

#endif
