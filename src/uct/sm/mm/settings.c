/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "settings.h"
#include "wire.h"

#include <grp.h>
#include <stdlib.h>
#include <string.h>

#define UCT_XNS_BLANKS " \t\r\n"

enum {
    UCT_XNS_SETTING_DIR,
    UCT_XNS_SETTING_METHODS,
    UCT_XNS_SETTING_REQUIRED,
    UCT_XNS_SETTING_GROUP
};

const uct_host_setting_t uct_xns_settings_table[] = {
        {"DIR", XNS_DIR_DEFAULT, "a directory",
         "The directory, best on tmpfs, that all peers on a node can see. "
         "Each\n"
         "may mount it at a path of its own.",
         offsetof(uct_xns_settings_text_t, dir)},

        {"METHODS", "mapped,cma,pipeline",
         "a comma-separated list of: [mapped|cma|pipeline]",
         "How puts, gets and large messages may move:\n"
         " mapped   - load and store, in memory that xns has allocated.\n"
         " cma      - cross-memory attach, in one user and PID namespace.\n"
         " pipeline - both sides copy, through shared memory. When left out,\n"
         "            it is still used if nothing else works.",
         offsetof(uct_xns_settings_text_t, methods)},

        {"REQUIRED", "n", "<y|n>",
         "Fail, rather than leave it to another transport, when xns cannot\n"
         "start or cannot reach a peer on the same node.",
         offsetof(uct_xns_settings_text_t, required)},

        {"GROUP", "", "a group's name or number, or nothing",
         "Also connect to other users' processes that name the same group.\n"
         "All its members can then read and write this process's messages.",
         offsetof(uct_xns_settings_text_t, group)},

        {.name = NULL}};

/* Copy the next word of *text_p, and step past it. Too long a word is cut. */
static bool uct_xns_next_word(const char **text_p, const char *separators,
                              char *word, size_t size)
{
    const char *start = *text_p + strspn(*text_p, separators);
    size_t length     = strcspn(start, separators);

    *text_p = start + length;
    length  = (length < size) ? length : (size - 1);
    memcpy(word, start, length);
    word[length] = '\0';
    return length > 0;
}

/* The one word of @a text, which may be empty; false if there are more. */
static bool uct_xns_only_word(const char *text, char *word, size_t size)
{
    uct_xns_next_word(&text, UCT_XNS_BLANKS, word, size);
    return text[strspn(text, UCT_XNS_BLANKS)] == '\0';
}

static bool uct_xns_parse_methods(const char *text, unsigned *methods_p)
{
    static const char *const names[] = {UCT_XNS_METHOD_NAMES};
    unsigned methods                 = 0;
    unsigned method;
    char word[16];

    while (uct_xns_next_word(&text, "," UCT_XNS_BLANKS, word, sizeof(word))) {
        for (method = 0; strcasecmp(word, names[method]) != 0;) {
            if (++method == UCT_XNS_METHOD_LAST) {
                return false;
            }
        }
        methods |= UCS_BIT(method);
    }

    *methods_p = methods;
    return methods != 0;
}

static bool uct_xns_parse_bool(const char *text, bool *value_p)
{
    char word[16];
    int value;

    if (!uct_xns_only_word(text, word, sizeof(word)) ||
        !uct_host.config_sscanf_bool(word, &value, NULL)) {
        return false;
    }

    *value_p = value;
    return true;
}

static bool uct_xns_parse_group(const char *text, gid_t *group_p)
{
    const struct group *group;
    unsigned long number;
    char word[256], *end;

    if (!uct_xns_only_word(text, word, sizeof(word))) {
        return false;
    }

    number = strtoul(word, &end, 10);
    if (*end == '\0') {
        *group_p = (end == word) ? XNS_NO_GROUP : number;
        return (number < XNS_NO_GROUP) && (word[0] != '-');
    }

    group = getgrnam(word);
    if (group == NULL) {
        return false;
    }

    *group_p = group->gr_gid;
    return true;
}

static ucs_status_t uct_xns_settings_refuse(unsigned index, const char *text)
{
    uct_host_error("invalid value '%s' for UCX_XNS_%s; expected %s", text,
                   uct_xns_settings_table[index].name,
                   uct_xns_settings_table[index].syntax);
    return UCS_ERR_INVALID_PARAM;
}

ucs_status_t uct_xns_settings_init(uct_xns_settings_t *settings,
                                   const uct_xns_settings_text_t *text)
{
    if (text->dir[strspn(text->dir, UCT_XNS_BLANKS)] == '\0') {
        return uct_xns_settings_refuse(UCT_XNS_SETTING_DIR, text->dir);
    }

    if (!uct_xns_parse_methods(text->methods, &settings->methods)) {
        return uct_xns_settings_refuse(UCT_XNS_SETTING_METHODS, text->methods);
    }

    if (!uct_xns_parse_bool(text->required, &settings->required)) {
        return uct_xns_settings_refuse(UCT_XNS_SETTING_REQUIRED,
                                       text->required);
    }

    if (!uct_xns_parse_group(text->group, &settings->group)) {
        return uct_xns_settings_refuse(UCT_XNS_SETTING_GROUP, text->group);
    }

    settings->dir = strdup(text->dir);
    return (settings->dir != NULL) ? UCS_OK : UCS_ERR_NO_MEMORY;
}

void uct_xns_settings_cleanup(uct_xns_settings_t *settings)
{
    free(settings->dir);
}

int uct_xns_settings_open_dir(const uct_xns_settings_t *settings,
                              xns_dir_t *dir, xns_error_t *error)
{
    int ret = xns_dir_open(settings->dir, dir, error);

    if (ret == 0) {
        dir->group = settings->group;
    }

    return ret;
}
