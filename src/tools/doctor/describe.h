/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef XNS_DESCRIBE_H_
#define XNS_DESCRIBE_H_

#include "target.h"

#include "tools/output.h"

/** A target's identity as JSON. What is not known is null. */
json_object *xns_describe(const xns_target_t *target);

#endif
