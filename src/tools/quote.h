/* SPDX-License-Identifier: BSD-3-Clause */

/* Text as a shell would have to be given it. Free each result with g_free(). */

#ifndef XNS_QUOTE_H_
#define XNS_QUOTE_H_

/** The word itself, unless it needs quotes. */
char *xns_quote_word(const char *word);

/** Quote each word, and join them with spaces. */
char *xns_quote_words(char **words);

#endif
