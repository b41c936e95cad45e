/* SPDX-License-Identifier: BSD-3-Clause */

/* A peer's key, unpacked. */

#ifndef UCT_XNS_RKEY_H_
#define UCT_XNS_RKEY_H_

#include "md.h"
#include "ucs/arch/cpu.h"

typedef struct {
    uct_xns_region_info_t info; /* As the key claims; the owner knows best */
    const uint64_t *grant;      /* NULL unless the memory is mapped here */
    uintptr_t to_local;         /* Add it to an address of the owner's */
    uint64_t region_address;
    uct_xns_attachment_t *attachment;
} uct_xns_rkey_t;

ucs_status_t uct_xns_rkey_unpack(const void *buffer, uct_rkey_t *rkey_p);

ucs_status_t uct_xns_rkey_ptr(uct_rkey_t rkey, uint64_t address,
                              void **local_p);

void uct_xns_rkey_release(uct_rkey_t rkey);

int uct_xns_rkey_compare(uct_rkey_t rkey1, uct_rkey_t rkey2);

/** UCP passes no key at all with an empty operation. */
static inline const uct_xns_rkey_t *uct_xns_rkey(uct_rkey_t rkey)
{
    static const uct_xns_rkey_t none;

    return ((rkey == 0) || (rkey == UCT_INVALID_RKEY))
                   ? &none
                   : (const uct_xns_rkey_t *)rkey;
}

/** Our address for a range, if it is mapped and the key allows the access. */
static inline void *uct_xns_rkey_map(const uct_xns_rkey_t *rkey,
                                     uint64_t address, size_t length,
                                     unsigned access)
{
    return ((rkey->grant != NULL) &&
            uct_xns_region_allows(&rkey->info, xns_load(rkey->grant), address,
                                  length, access))
                   ? (void *)(address + rkey->to_local)
                   : NULL;
}

#endif
