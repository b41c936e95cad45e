/* SPDX-License-Identifier: BSD-3-Clause */

/* The parsers of the probe's messages and of libucp's version. */

#include "config.h"

#include "../../libxns/fuzz/fuzz.h"

#include "tools/doctor/query.h"

#include <stdlib.h>

static void check_line_round_trip(const uint8_t *data, size_t size)
{
    char *line;
    size_t length;
    FILE *stream = open_memstream(&line, &length);
    ssize_t parsed;
    int number;

    xns_line_write(stream, XNS_TAG_REPLY, size, data, size);
    fclose(stream);
    parsed = xns_line_parse(line, XNS_TAG_REPLY, &number);
    g_assert_cmpmem(line, parsed, data, size);
    g_assert_cmpint(number, ==, size);
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    const char *release   = xns_find_release((const char *)data, size);
    int number;

    g_assert_true((release == NULL) ||
                  g_regex_match_simple("^1\\.\\d+\\.\\d+$", release, 0, 0));
    g_assert_cmpint(xns_line_parse(text, XNS_TAG_REPLY, &number), <=,
                    (ssize_t)size / 2);
    check_line_round_trip(data, size);
    return 0;
}
