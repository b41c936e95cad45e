/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"

#include "quote.h"

#include <glib.h>
#include <string.h>

/* Characters that mean nothing to a shell in an argument */
#define XNS_PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_"

char *xns_quote_word(const char *word)
{
    gboolean plain = (*word != '\0') && (word[strspn(word, XNS_PLAIN)] == '\0');

    return plain ? g_strdup(word) : g_shell_quote(word);
}

char *xns_quote_words(char **words)
{
    GString *line = g_string_new(NULL);

    for (size_t i = 0; words[i] != NULL; ++i) {
        g_autofree char *word = xns_quote_word(words[i]);

        g_string_append_printf(line, "%s%s", (i > 0) ? " " : "", word);
    }

    return g_string_free(line, FALSE);
}
