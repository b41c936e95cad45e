/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Ids and capabilities across user namespaces. An id comes with the identity
 * that it was read for, since its value is in the terms of that one's viewer.
 */

#ifndef XNS_CREDS_H_
#define XNS_CREDS_H_

#include "answer.h"
#include "process.h"

/* Beyond the 32 bits of a true id */
#define XNS_ID_UNKNOWN  UINT64_MAX
#define XNS_ID_UNMAPPED (UINT64_MAX - 1)

/** What the process itself calls an id, or one of the two values above. */
uint64_t xns_id_inside(const xns_identity_t *identity, xns_id_kind_t kind,
                       uint64_t id);

xns_answer_t xns_same_id(xns_id_kind_t kind, const xns_identity_t *a,
                         uint64_t a_id, const xns_identity_t *b, uint64_t b_id);

/** The kernel's ns_capable(), for the user namespace that starts a lineage. */
xns_answer_t xns_is_capable(const xns_identity_t *identity, int capability,
                            const xns_identity_t *lineage_of,
                            const xns_lineage_t *lineage);

/** Whether the mode of a file, and its capabilities, allow R_OK, W_OK, X_OK. */
xns_answer_t xns_is_permitted(const xns_identity_t *identity, int wanted,
                              const xns_identity_t *file_of,
                              const uint64_t owner[XNS_ID_KIND_LAST],
                              mode_t mode);

#endif
