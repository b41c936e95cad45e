/* SPDX-License-Identifier: BSD-3-Clause */

/* Between the files that adapt a uct_host_transport_t to the loaded release. */

#ifndef UCT_HOST_ADAPTER_H_
#define UCT_HOST_ADAPTER_H_

#include "layout.h"
#include "transport.h"

/** The one that is being registered, or has been. */
extern const uct_host_transport_t *uct_host_transport;

/** Fill the component's memory domain and key operations. */
void uct_host_md_adapt(uct_host_component_t *component);

/** The table that uct_host_md_adapt() made. */
extern uct_host_func_t uct_host_md_ops[UCT_HOST_MAX_OPS];

void uct_host_iface_adapt(void);

/** Pass the reason for a refusal to the caller, if it has asked for one. */
void uct_host_explain(const uct_host_address_params_t *params,
                      const char *reason);

/** Describe the settings to UCX's parser. Returns 0 or -errno. */
int uct_host_config_adapt(const uct_host_transport_t *transport,
                          uct_host_config_entry_t *md_entry,
                          uct_host_config_entry_t *iface_entry);

/** Measure the loaded library against its row. Returns 0 or -errno. */
int uct_host_verify(const uct_host_transport_t *transport,
                    uct_host_component_t *component, xns_error_t *error);

#endif
