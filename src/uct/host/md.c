/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <string.h>

/* UCT_MD_FLAG_INVALIDATE_RMA and _AMO. Before 1.15 these bits are unused. */
#define UCT_HOST_MD_FLAGS_INVALIDATE_V2 (UCS_BIT(11) | UCS_BIT(12))

/* uct_md_mem_dereg_params_t */
typedef struct {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memh;
    uct_completion_t *comp;
} uct_host_dereg_params_t;

enum {
    UCT_HOST_DEREG_FIELD_MEMH       = UCS_BIT(0),
    UCT_HOST_DEREG_FIELD_FLAGS      = UCS_BIT(1),
    UCT_HOST_DEREG_FIELD_COMPLETION = UCS_BIT(2),
    UCT_HOST_DEREG_FLAG_INVALIDATE  = UCS_BIT(0)
};

static const uct_host_transport_t *uct_host_md_transport(uct_md_h md)
{
    return uct_host_ucx_of_md(md)->transport;
}

static const uct_host_transport_t *uct_host_component_transport(void *component)
{
    return uct_host_ucx_of_component(component)->transport;
}

static ucs_status_t uct_host_md_query(uct_md_h md, uint64_t *words)
{
    const uct_host_layout_t *layout = &uct_host_ucx_of_md(md)->layout;
    const uct_host_md_words_t *at   = &layout->md_words;
    const uct_host_md_attr_t *attr  = &uct_host_md_transport(md)->md_attr;
    const uint64_t host             = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    uint64_t *flags                 = &words[at->flags];
    uint64_t *alloc_types           = &words[at->alloc_types];
    uint64_t *rkey_size             = &words[at->rkey_size];
    uint64_t *cpus                  = rkey_size + 1;

    memset(flags, 0, (rkey_size - flags) * sizeof(*words));
    memset(cpus, 0xff, UCT_HOST_CPU_SET_WORDS * sizeof(*words));

    flags[-2]      = SIZE_MAX; /* max_alloc */
    flags[-1]      = SIZE_MAX; /* max_reg */
    flags[0]       = attr->flags;
    alloc_types[0] = host;
    alloc_types[1] = host; /* access_mem_types */
    rkey_size[0]   = attr->rkey_size;
    memcpy(&rkey_size[-4], &attr->reg_overhead, sizeof(double)); /* reg_cost */

    if (attr->can_invalidate) {
        flags[0] |= UCT_MD_FLAG_INVALIDATE | UCT_HOST_MD_FLAGS_INVALIDATE_V2;
    }

    /* UCP asserts that what it registers may be cached too. */
    for (int word = at->flags + 1; word <= at->last_reg_types; ++word) {
        words[word] = host;
    }

    if (layout->reg_alignment_word != UCT_HOST_ABSENT) {
        words[layout->reg_alignment_word] = 1;
    }

    return UCS_OK;
}

/* UCX's own memory domains ignore access flags, and UCP counts on
 * that twice. */
static unsigned uct_host_access(uct_md_h md, unsigned flags)
{
    /* Without the RMA feature it names no access, yet sends from the memory. */
    if (!(flags & UCT_MD_MEM_ACCESS_RMA)) {
        flags |= UCT_MD_MEM_ACCESS_RMA;
    }

    /* Up to 1.16 its cache reuses a registration whatever that was made for.
     * Those that it makes for its own protocols bear this flag. */
    if (uct_host_lib_may_predate(uct_host_lib_of(md), 17) &&
        (flags & UCT_MD_MEM_FLAG_HIDE_ERRORS)) {
        flags |= UCT_MD_MEM_ACCESS_ALL;
    }

    return flags;
}

static ucs_status_t uct_host_mem_alloc_v12(uct_md_h md, size_t *length_p,
                                           void **address_p,
                                           ucs_memory_type_t type,
                                           unsigned flags, const char *name,
                                           uct_mem_h *memh_p)
{
    if (type != UCS_MEMORY_TYPE_HOST) {
        return UCS_ERR_UNSUPPORTED;
    }

    return uct_host_md_transport(md)->mem_alloc(md, uct_host_access(md, flags),
                                                length_p, address_p, memh_p);
}

static ucs_status_t
uct_host_mem_alloc_v19(uct_md_h md, size_t *length_p, void **address_p,
                       ucs_memory_type_t type, ucs_sys_device_t device,
                       unsigned flags, const char *name, uct_mem_h *memh_p)
{
    return uct_host_mem_alloc_v12(md, length_p, address_p, type, flags, name,
                                  memh_p);
}

static ucs_status_t uct_host_mem_free(uct_md_h md, uct_mem_h memh)
{
    uct_host_md_transport(md)->mem_release(md, memh);
    return UCS_OK;
}

static ucs_status_t uct_host_mem_reg_v12(uct_md_h md, void *address,
                                         size_t length, unsigned flags,
                                         uct_mem_h *memh_p)
{
    return uct_host_md_transport(md)->mem_reg(
            md, address, length, uct_host_access(md, flags), memh_p);
}

static ucs_status_t uct_host_mem_reg_v14(uct_md_h md, void *address,
                                         size_t length,
                                         const uct_host_reg_params_t *params,
                                         uct_mem_h *memh_p)
{
    bool has_flags = params->field_mask & UCT_HOST_REG_FIELD_FLAGS;

    return uct_host_mem_reg_v12(md, address, length,
                                has_flags ? params->flags : 0, memh_p);
}

static ucs_status_t uct_host_mem_dereg(uct_md_h md,
                                       const uct_host_dereg_params_t *params)
{
    bool invalidate = (params->field_mask & UCT_HOST_DEREG_FIELD_FLAGS) &&
                      (params->flags & UCT_HOST_DEREG_FLAG_INVALIDATE);

    if (!(params->field_mask & UCT_HOST_DEREG_FIELD_MEMH) ||
        (invalidate &&
         (!(params->field_mask & UCT_HOST_DEREG_FIELD_COMPLETION) ||
          (params->comp == NULL) || (params->comp->func == NULL)))) {
        return UCS_ERR_INVALID_PARAM;
    }

    uct_host_md_transport(md)->mem_release(md, params->memh);
    if (invalidate) {
        uct_host_complete(params->comp, UCS_OK);
    }

    return UCS_OK;
}

static ucs_status_t uct_host_mkey_pack_v12(uct_md_h md, uct_mem_h memh,
                                           void *buffer)
{
    uct_host_md_transport(md)->mkey_pack(md, memh, buffer);
    return UCS_OK;
}

static ucs_status_t uct_host_mkey_pack_v13(uct_md_h md, uct_mem_h memh,
                                           const void *params, void *buffer)
{
    return uct_host_mkey_pack_v12(md, memh, buffer);
}

static ucs_status_t uct_host_mkey_pack_v16(uct_md_h md, uct_mem_h memh,
                                           void *address, size_t length,
                                           const void *params, void *buffer)
{
    return uct_host_mkey_pack_v12(md, memh, buffer);
}

static ucs_status_t uct_host_md_open(void *component, const char *name,
                                     const void *settings, uct_md_h *md_p)
{
    const uct_host_ucx_t *ucx = uct_host_ucx_of_component(component);
    ucs_status_t status       = ucx->transport->md_open(settings, md_p);

    if (status == UCS_OK) {
        *(uct_host_md_t *)*md_p = (uct_host_md_t){ucx->md_ops, component};
    }

    return status;
}

static ucs_status_t uct_host_rkey_unpack_v12(void *component,
                                             const void *buffer,
                                             uct_rkey_t *rkey_p,
                                             void **handle_p)
{
    *handle_p = NULL;
    return uct_host_component_transport(component)->rkey_unpack(buffer, rkey_p);
}

static ucs_status_t uct_host_rkey_unpack_v19(void *component,
                                             const void *buffer,
                                             const void *params,
                                             uct_rkey_t *rkey_p,
                                             void **handle_p)
{
    return uct_host_rkey_unpack_v12(component, buffer, rkey_p, handle_p);
}

static ucs_status_t uct_host_rkey_ptr(void *component, uct_rkey_t rkey,
                                      void *handle, uint64_t address,
                                      void **local_p)
{
    return uct_host_component_transport(component)->rkey_ptr(rkey, address,
                                                             local_p);
}

static ucs_status_t uct_host_rkey_release(void *component, uct_rkey_t rkey,
                                          void *handle)
{
    uct_host_component_transport(component)->rkey_release(rkey);
    return UCS_OK;
}

/* The parameters are a field mask, and no field is defined. */
static ucs_status_t uct_host_rkey_compare(void *component, uct_rkey_t rkey1,
                                          uct_rkey_t rkey2,
                                          const uint64_t *field_mask,
                                          int *result_p)
{
    if ((*field_mask != 0) || (result_p == NULL)) {
        return UCS_ERR_INVALID_PARAM;
    }

    *result_p =
            uct_host_component_transport(component)->rkey_compare(rkey1, rkey2);
    return UCS_OK;
}

#define UCT_HOST_EITHER(_condition, _newer, _older) \
    ((_condition) ? (uct_host_func_t)(_newer) : (uct_host_func_t)(_older))

void uct_host_md_adapt(uct_host_ucx_t *ucx)
{
    const uct_host_layout_t *layout = &ucx->layout;
    uct_host_component_t *component = &ucx->component;
    uct_host_func_t *ops            = ucx->md_ops;

    uct_host_ops_init(ops, UCT_HOST_MAX_OPS, ucx->lib.return_unsupported);
    ops[UCT_HOST_MD_CLOSE]     = (uct_host_func_t)ucx->transport->md_close;
    ops[UCT_HOST_MD_QUERY]     = (uct_host_func_t)uct_host_md_query;
    ops[UCT_HOST_MD_MEM_FREE]  = (uct_host_func_t)uct_host_mem_free;
    ops[UCT_HOST_MD_MEM_DEREG] = (uct_host_func_t)uct_host_mem_dereg;
    ops[UCT_HOST_MD_MEM_ALLOC] =
            UCT_HOST_EITHER(layout->mem_alloc_has_device,
                            uct_host_mem_alloc_v19, uct_host_mem_alloc_v12);
    ops[UCT_HOST_MD_MEM_REG] =
            UCT_HOST_EITHER(layout->mem_reg_has_params, uct_host_mem_reg_v14,
                            uct_host_mem_reg_v12);
    ops[UCT_HOST_MD_MKEY_PACK] = UCT_HOST_EITHER(
            layout->mkey_pack_has_range, uct_host_mkey_pack_v16,
            UCT_HOST_EITHER(layout->mkey_pack_has_params,
                            uct_host_mkey_pack_v13, uct_host_mkey_pack_v12));
    uct_host_ops_set(ops, layout->sockaddr_slot,
                     uct_host_lib_symbol(&ucx->lib,
                                         "ucs_empty_function_return_zero_int"));

    component->md_open      = (uct_host_func_t)uct_host_md_open;
    component->rkey_ptr     = (uct_host_func_t)uct_host_rkey_ptr;
    component->rkey_release = (uct_host_func_t)uct_host_rkey_release;
    component->rkey_unpack =
            UCT_HOST_EITHER(layout->rkey_unpack_has_params,
                            uct_host_rkey_unpack_v19, uct_host_rkey_unpack_v12);
    if (layout->component_head_size >
        offsetof(uct_host_component_t, rkey_compare)) {
        component->rkey_compare = (uct_host_func_t)uct_host_rkey_compare;
    }
}
