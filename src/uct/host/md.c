/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "adapter.h"

#include <string.h>

/* UCT_MD_FLAG_INVALIDATE_RMA and _AMO, since 1.15 */
#define UCT_HOST_MD_FLAGS_INVALIDATE_V2 (UCS_BIT(11) | UCS_BIT(12))

#define UCT_HOST_CPU_SET_WORDS   16
#define UCT_HOST_GLOBAL_ID_WORDS 32

/* uct_md_mem_reg_params_t */
typedef struct {
    uint64_t field_mask;
    uint64_t flags;
} uct_host_reg_params_t;

#define UCT_HOST_REG_FIELD_FLAGS UCS_BIT(0)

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

uct_host_func_t uct_host_md_ops[UCT_HOST_MAX_OPS];

/* The fields that the release's row does not name lie next to those it does. */
static ucs_status_t uct_host_md_query(uct_md_h md, uint64_t *words)
{
    const uct_host_md_attr_t *attr = &uct_host_transport->md_attr;
    const uint64_t host            = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    uint64_t *flags                = &words[uct_host.release->md_attr.flags];
    uint64_t *alloc_types = &words[uct_host.release->md_attr.alloc_types];
    uint64_t *rkey_size   = &words[uct_host.release->md_attr.rkey_size];
    uint64_t *cpus        = rkey_size + 1;

    memset(flags, 0, (rkey_size - flags) * sizeof(*words));
    memset(cpus, 0xff, UCT_HOST_CPU_SET_WORDS * sizeof(*words));

    flags[-2]      = SIZE_MAX; /* max_alloc */
    flags[-1]      = SIZE_MAX; /* max_reg */
    flags[0]       = attr->flags;
    flags[1]       = host; /* reg_mem_types */
    alloc_types[0] = host;
    alloc_types[1] = host; /* access_mem_types */
    rkey_size[0]   = attr->rkey_size;
    memcpy(&rkey_size[-4], &attr->reg_overhead, sizeof(double)); /* reg_cost */

    if (attr->can_invalidate) {
        flags[0] |= UCT_MD_FLAG_INVALIDATE |
                    (uct_host_since(15) ? UCT_HOST_MD_FLAGS_INVALIDATE_V2 : 0);
    }

    /* cache_mem_types, without which UCP asserts; 1.15 puts
     * reg_nonblock_mem_types first. */
    if (uct_host_since(14)) {
        flags[2] = flags[2 + uct_host_since(15)] = host;
    }

    if (uct_host_since(16)) {
        /* reg_alignment, after the exported key's size and the global id */
        cpus[UCT_HOST_CPU_SET_WORDS + 1 + UCT_HOST_GLOBAL_ID_WORDS] = 1;
    }

    return UCS_OK;
}

/* UCX's own memory domains ignore access flags, and UCP counts on
 * that twice. */
static unsigned uct_host_access(unsigned flags)
{
    /* Without the RMA feature it names no access, yet sends from the memory. */
    if (!(flags & UCT_MD_MEM_ACCESS_RMA)) {
        flags |= UCT_MD_MEM_ACCESS_RMA;
    }

    /* Up to 1.16 its cache reuses a registration whatever that was made for.
     * Those that it makes for its own protocols bear this flag. */
    if (!uct_host_since(17) && (flags & UCT_MD_MEM_FLAG_HIDE_ERRORS)) {
        flags |= UCT_MD_MEM_ACCESS_ALL;
    }

    return flags;
}

static ucs_status_t uct_host_mem_alloc_v13(uct_md_h md, size_t *length_p,
                                           void **address_p,
                                           ucs_memory_type_t type,
                                           unsigned flags, const char *name,
                                           uct_mem_h *memh_p)
{
    if (type != UCS_MEMORY_TYPE_HOST) {
        return UCS_ERR_UNSUPPORTED;
    }

    return uct_host_transport->mem_alloc(md, uct_host_access(flags), length_p,
                                         address_p, memh_p);
}

static ucs_status_t
uct_host_mem_alloc_v19(uct_md_h md, size_t *length_p, void **address_p,
                       ucs_memory_type_t type, ucs_sys_device_t device,
                       unsigned flags, const char *name, uct_mem_h *memh_p)
{
    return uct_host_mem_alloc_v13(md, length_p, address_p, type, flags, name,
                                  memh_p);
}

static ucs_status_t uct_host_mem_free(uct_md_h md, uct_mem_h memh)
{
    uct_host_transport->mem_release(md, memh);
    return UCS_OK;
}

static ucs_status_t uct_host_mem_reg_v13(uct_md_h md, void *address,
                                         size_t length, unsigned flags,
                                         uct_mem_h *memh_p)
{
    return uct_host_transport->mem_reg(md, address, length,
                                       uct_host_access(flags), memh_p);
}

static ucs_status_t uct_host_mem_reg_v14(uct_md_h md, void *address,
                                         size_t length,
                                         const uct_host_reg_params_t *params,
                                         uct_mem_h *memh_p)
{
    bool has_flags = params->field_mask & UCT_HOST_REG_FIELD_FLAGS;

    return uct_host_mem_reg_v13(md, address, length,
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

    uct_host_transport->mem_release(md, params->memh);
    if (invalidate) {
        uct_host_complete(params->comp, UCS_OK);
    }

    return UCS_OK;
}

static ucs_status_t uct_host_mkey_pack_v13(uct_md_h md, uct_mem_h memh,
                                           const void *params, void *buffer)
{
    uct_host_transport->mkey_pack(memh, buffer);
    return UCS_OK;
}

static ucs_status_t uct_host_mkey_pack_v16(uct_md_h md, uct_mem_h memh,
                                           void *address, size_t length,
                                           const void *params, void *buffer)
{
    return uct_host_mkey_pack_v13(md, memh, params, buffer);
}

static ucs_status_t uct_host_md_open(void *component, const char *name,
                                     const void *settings, uct_md_h *md_p)
{
    ucs_status_t status = uct_host_transport->md_open(settings, md_p);

    if (status == UCS_OK) {
        *(uct_host_md_t *)*md_p = (uct_host_md_t){uct_host_md_ops, component};
    }

    return status;
}

static ucs_status_t uct_host_rkey_unpack_v13(void *component,
                                             const void *buffer,
                                             uct_rkey_t *rkey_p,
                                             void **handle_p)
{
    *handle_p = NULL;
    return uct_host_transport->rkey_unpack(buffer, rkey_p);
}

static ucs_status_t uct_host_rkey_unpack_v19(void *component,
                                             const void *buffer,
                                             const void *params,
                                             uct_rkey_t *rkey_p,
                                             void **handle_p)
{
    return uct_host_rkey_unpack_v13(component, buffer, rkey_p, handle_p);
}

static ucs_status_t uct_host_rkey_ptr(void *component, uct_rkey_t rkey,
                                      void *handle, uint64_t address,
                                      void **local_p)
{
    return uct_host_transport->rkey_ptr(rkey, address, local_p);
}

static ucs_status_t uct_host_rkey_release(void *component, uct_rkey_t rkey,
                                          void *handle)
{
    uct_host_transport->rkey_release(rkey);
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

    *result_p = uct_host_transport->rkey_compare(rkey1, rkey2);
    return UCS_OK;
}

#define UCT_HOST_BY_RELEASE(_minor, _newer, _older) \
    (uct_host_since(_minor) ? (uct_host_func_t)(_newer) \
                            : (uct_host_func_t)(_older))

void uct_host_md_adapt(uct_host_component_t *component)
{
    uct_host_func_t *ops = uct_host_md_ops;

    uct_host_ops_init(ops, UCT_HOST_MAX_OPS);
    ops[UCT_HOST_MD_CLOSE]     = (uct_host_func_t)uct_host_transport->md_close;
    ops[UCT_HOST_MD_QUERY]     = (uct_host_func_t)uct_host_md_query;
    ops[UCT_HOST_MD_MEM_FREE]  = (uct_host_func_t)uct_host_mem_free;
    ops[UCT_HOST_MD_MEM_DEREG] = (uct_host_func_t)uct_host_mem_dereg;
    ops[UCT_HOST_MD_MEM_ALLOC] = UCT_HOST_BY_RELEASE(19, uct_host_mem_alloc_v19,
                                                     uct_host_mem_alloc_v13);
    ops[UCT_HOST_MD_MEM_REG] =
            UCT_HOST_BY_RELEASE(14, uct_host_mem_reg_v14, uct_host_mem_reg_v13);
    ops[UCT_HOST_MD_MKEY_PACK] = UCT_HOST_BY_RELEASE(16, uct_host_mkey_pack_v16,
                                                     uct_host_mkey_pack_v13);

    if (!uct_host_since(16)) {
        /* is_sockaddr_accessible, which 1.14 puts after mem_attach */
        ops[UCT_HOST_MD_MKEY_PACK + 1 + uct_host_since(14)] =
                uct_host_symbol("ucs_empty_function_return_zero_int");
    }

    component->md_open      = (uct_host_func_t)uct_host_md_open;
    component->rkey_ptr     = (uct_host_func_t)uct_host_rkey_ptr;
    component->rkey_release = (uct_host_func_t)uct_host_rkey_release;
    component->rkey_unpack  = UCT_HOST_BY_RELEASE(19, uct_host_rkey_unpack_v19,
                                                  uct_host_rkey_unpack_v13);
    if (uct_host_since(16)) {
        component->rkey_compare = (uct_host_func_t)uct_host_rkey_compare;
    }
}
