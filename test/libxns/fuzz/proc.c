/* SPDX-License-Identifier: BSD-3-Clause */

/* The parsers of /proc. */

#include "config.h"

#include "fuzz.h"

#include "ucs/sys/proc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    uint8_t boot_id[XNS_BOOT_ID_SIZE];
    xns_identity_t identity;

    xns_parse_status(text, &identity);
    xns_parse_start_time(text);
    xns_boot_id_parse(text, boot_id);
    xns_parse_id_map(text, &identity.maps[XNS_UID]);
    g_assert_cmpuint(identity.maps[XNS_UID].count, <=, XNS_MAX_EXTENTS);
    return 0;
}
