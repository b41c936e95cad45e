/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <errno.h>
#include <stdlib.h>

static void uct_host_config_set_parser(const uct_host_ucx_t *ucx,
                                       uct_host_config_field_t *field,
                                       const void *arg)
{
    if (ucx->layout.config_field_size > sizeof(*field) + sizeof(arg)) {
        field->tail[0] = uct_host_lib_symbol(&ucx->lib, "ucs_config_doc_nop");
        field->tail[1] = arg;
    } else {
        field->tail[0] = arg;
    }
}

static void uct_host_config_string(const uct_host_ucx_t *ucx,
                                   uct_host_config_field_t *field,
                                   const uct_host_setting_t *setting)
{
    const uct_host_lib_t *lib = &ucx->lib;

    field->name          = setting->name;
    field->default_value = setting->default_value;
    field->doc           = setting->doc;
    field->offset        = setting->offset;
    field->read          = uct_host_lib_symbol(lib, "ucs_config_sscanf_string");
    field->write   = uct_host_lib_symbol(lib, "ucs_config_sprintf_string");
    field->clone   = uct_host_lib_symbol(lib, "ucs_config_clone_string");
    field->release = uct_host_lib_symbol(lib, "ucs_config_release_string");
    field->help    = uct_host_lib_symbol(lib, "ucs_config_help_generic");
    uct_host_config_set_parser(ucx, field, setting->syntax);
}

/* The settings that every interface has, and that its constructor reads */
static void uct_host_config_base_iface(const uct_host_ucx_t *ucx,
                                       uct_host_config_field_t *field)
{
    const uct_host_lib_t *lib = &ucx->lib;

    field->name          = "";
    field->default_value = "";
    field->read          = uct_host_lib_symbol(lib, "ucs_config_sscanf_table");
    field->clone         = uct_host_lib_symbol(lib, "ucs_config_clone_table");
    field->release       = uct_host_lib_symbol(lib, "ucs_config_release_table");
    field->help          = uct_host_lib_symbol(lib, "ucs_config_help_table");
    uct_host_config_set_parser(ucx, field, lib->iface_config_table);
}

int uct_host_config_adapt(uct_host_ucx_t *ucx)
{
    const uct_host_transport_t *transport = ucx->transport;
    const uct_host_layout_t *layout       = &ucx->layout;
    uct_host_config_entry_t *md_entry =
            uct_host_component_config(layout, &ucx->component, 0);
    uct_host_config_entry_t *iface_entry = &ucx->tl.config;
    unsigned count                       = 0;
    void *fields;

    while (transport->settings[count].name != NULL) {
        ++count;
    }

    /* Both tables, each with a terminator. UCX keeps them for good. */
    fields = calloc(count + 3, layout->config_field_size);
    if (fields == NULL) {
        return -ENOMEM;
    }

    for (unsigned i = 0; i < count; ++i) {
        uct_host_config_string(ucx, uct_host_config_field(layout, fields, i),
                               &transport->settings[i]);
    }

    *md_entry = (uct_host_config_entry_t){.name   = transport->title,
                                          .prefix = transport->settings_prefix,
                                          .table  = fields,
                                          .size   = transport->settings_size};

    *iface_entry       = *md_entry;
    iface_entry->table = uct_host_config_field(layout, fields, count + 1);
    iface_entry->size  = UCT_HOST_TAIL_SIZE;
    uct_host_config_base_iface(ucx, iface_entry->table);

    /* There is no connection manager. */
    *uct_host_component_config(layout, &ucx->component, 1) =
            (uct_host_config_entry_t){.name = "", .prefix = ""};
    return 0;
}
