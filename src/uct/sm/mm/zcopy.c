/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "zcopy.h"

#include "ucs/arch/copy.h"

/* From this size the source and the destination outgrow a last-level cache. */
#define UCT_XNS_HUGE_LENGTH (12ul * 1024 * 1024)

/* From this size a second core gains more than asking for it costs. */
#define UCT_XNS_SHARE_LENGTH (64ul * 1024)

/* What a request can say of it */
#define UCT_XNS_MAX_SHARE (1ul << 31)

static bool uct_xns_transfer_is_huge(const uct_xns_transfer_t *transfer)
{
    return transfer->length >= UCT_XNS_HUGE_LENGTH;
}

uct_xns_op_t *uct_xns_transfer_new_op(uct_xns_ep_t *ep,
                                      const uct_xns_transfer_t *transfer)
{
    uct_xns_op_t *op = uct_xns_ep_new_op(ep, transfer->comp);
    size_t max_inline;

    if (op == NULL) {
        return NULL;
    }

    max_inline = (transfer->opcode == UCT_XNS_OP_PUT) ? UCT_XNS_INLINE
                                                      : sizeof(uint64_t);

    op->buffer         = transfer->buffer;
    op->length         = transfer->length;
    op->request.opcode = (op->length > 0) ? transfer->opcode : UCT_XNS_OP_NOP;
    op->request.stage  = (op->length > max_inline) ? UCT_XNS_STAGE_POOL
                                                   : UCT_XNS_STAGE_INLINE;
    op->request.flags =
            uct_xns_transfer_is_huge(transfer) ? UCT_XNS_REQUEST_HUGE : 0;
    op->request.key     = transfer->rkey->key;
    op->request.address = transfer->address;
    if ((op->request.opcode == UCT_XNS_OP_PUT) && (op->length <= max_inline)) {
        xns_copy(op->request.data, op->buffer, op->length);
    }

    return op;
}

static void uct_xns_transfer_copy(const uct_xns_transfer_t *transfer,
                                  char *remote, size_t offset, size_t length)
{
    char *local = transfer->buffer;
    bool put    = transfer->opcode == UCT_XNS_OP_PUT;

    xns_copy_to((put ? remote : local) + offset,
                (put ? local : remote) + offset, length,
                uct_xns_transfer_is_huge(transfer));
}

/* If the target can map our buffer too, offer it the bytes from @a offset. */
static bool uct_xns_transfer_offer(uct_xns_ep_t *ep,
                                   const uct_xns_transfer_t *transfer,
                                   size_t offset)
{
    uint64_t memory_id, memory_offset;
    uct_xns_op_t *op;

    if ((transfer->length < UCT_XNS_SHARE_LENGTH) ||
        !uct_xns_initiator_can_offer(&ep->peer->initiator)) {
        return false;
    }

    memory_id = uct_xns_regions_locate(&uct_xns_ep_iface(ep)->md->regions,
                                       transfer->buffer, transfer->length,
                                       &memory_offset);
    if (memory_id == 0) {
        return false;
    }

    op = uct_xns_transfer_new_op(ep, transfer);
    op->length -= offset;
    op->request.address += offset;
    op->request.stage            = UCT_XNS_STAGE_MAPPED;
    op->request.mapped.memory_id = memory_id;
    op->request.mapped.offset    = memory_offset + offset;
    uct_xns_initiator_offer(&ep->peer->initiator);
    return true;
}

static ucs_status_t uct_xns_transfer_mapped(uct_xns_ep_t *ep,
                                            const uct_xns_transfer_t *transfer,
                                            void *remote)
{
    size_t share = xns_min(transfer->length / 2, UCT_XNS_MAX_SHARE);
    size_t ours  = transfer->length - share;
    bool offered = uct_xns_transfer_offer(ep, transfer, ours);

    uct_xns_transfer_copy(transfer, remote, 0,
                          offered ? ours : transfer->length);
    if (offered) {
        if (!uct_xns_initiator_withdraw(&ep->peer->initiator)) {
            return UCS_INPROGRESS;
        }
        uct_xns_transfer_copy(transfer, remote, ours, share);
    }

    return UCS_OK;
}

/* The key is checked against the owner's own record of it. That also shows
 * that the pid still names the owner. */
static bool uct_xns_transfer_cma(uct_xns_peer_t *peer,
                                 const uct_xns_transfer_t *transfer)
{
    const uct_xns_rkey_t *rkey = transfer->rkey;
    uint64_t start_ns          = xns_time_ns();
    uct_xns_region_info_t info;

    if (!uct_cma_copy(&peer->cma, false, &info, rkey->region_address,
                      sizeof(info)) ||
        (rkey->key == 0) || (info.key != rkey->key) ||
        !uct_xns_region_allows(&info, transfer->address, transfer->length,
                               uct_xns_access_of(transfer->opcode)) ||
        !uct_cma_copy(&peer->cma, transfer->opcode == UCT_XNS_OP_PUT,
                      transfer->buffer, transfer->address, transfer->length)) {
        return false;
    }

    uct_cma_tuner_record(&peer->cma_tuner, transfer->length, true,
                         transfer->length, xns_time_ns() - start_ns);
    uct_xns_tx_link_note_method(&peer->tx, UCT_XNS_METHOD_CMA);
    return true;
}

/* A burst keeps to the pipeline once it has begun there, and is timed whole. */
static bool uct_xns_transfer_try_cma(uct_xns_ep_t *ep,
                                     const uct_xns_transfer_t *transfer)
{
    unsigned methods     = uct_xns_ep_iface(ep)->md->settings.methods;
    uct_xns_peer_t *peer = ep->peer;

    if (!(methods & UCS_BIT(UCT_XNS_METHOD_PIPELINE))) {
        return uct_xns_transfer_cma(peer, transfer);
    }

    if (transfer->length < UCT_CMA_MIN_LENGTH) {
        return false;
    }

    if (peer->initiator.outstanding == 0) {
        if (uct_cma_tuner_choose(&peer->cma_tuner, transfer->length) &&
            uct_xns_transfer_cma(peer, transfer)) {
            return true;
        }

        peer->burst.start_ns = xns_time_ns();
        peer->burst.length   = transfer->length;
        peer->burst.bytes    = 0;
    }

    peer->burst.bytes += transfer->length;
    return false;
}

static ucs_status_t uct_xns_transfer_start(uct_xns_ep_t *ep,
                                           const uct_xns_transfer_t *transfer,
                                           void *remote)
{
    if (remote != NULL) {
        return uct_xns_transfer_mapped(ep, transfer, remote);
    }

    if ((ep->peer->cma.pid != 0) && uct_xns_transfer_try_cma(ep, transfer)) {
        return UCS_OK;
    }

    /* Whatever the others have refused, the owner has the last word on. */
    uct_xns_transfer_new_op(ep, transfer);
    uct_xns_initiator_submit(&ep->peer->initiator);
    return UCS_INPROGRESS;
}

/*
 * A get never completes in the call, as with every stock transport. Otherwise
 * ucp_am_recv_data_nbx() runs its callback before it returns the request, and
 * MPICH crashes.
 */
ucs_status_t uct_xns_transfer_zcopy(uct_xns_ep_t *ep,
                                    const uct_xns_transfer_t *transfer)
{
    void *remote = uct_xns_transfer_map(ep, transfer->opcode, transfer->rkey,
                                        transfer->address, transfer->length);
    bool defers =
            (transfer->opcode == UCT_XNS_OP_GET) && (transfer->comp != NULL);
    ucs_status_t status;

    if (((remote == NULL) || defers) &&
        !uct_xns_initiator_has_room(&ep->peer->initiator)) {
        return uct_xns_ep_starve(ep, UCT_XNS_NEEDS_QUEUE);
    }

    status = uct_xns_transfer_start(ep, transfer, remote);
    if ((status == UCS_OK) && defers) {
        uct_xns_ep_defer(ep, transfer->comp);
        return UCS_INPROGRESS;
    }

    return status;
}
