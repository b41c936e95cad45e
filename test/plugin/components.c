/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Lists the components, with libuct alone. It names UCX's list of them, so the
 * linker moves that variable into the program.
 */

#include <stdio.h>
#include <ucs/datastruct/list.h>
#include <uct/api/uct.h>

extern ucs_list_link_t uct_components_list;

int main(void)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    uct_component_h *components;
    unsigned count;

    if (uct_query_components(&components, &count) != UCS_OK) {
        return 1;
    }

    for (unsigned i = 0; i < count; ++i) {
        if (uct_component_query(components[i], &attr) != UCS_OK) {
            return 1;
        }
        printf("component %s\n", attr.name);
    }

    uct_release_component_list(components);
    return count != ucs_list_length(&uct_components_list);
}
