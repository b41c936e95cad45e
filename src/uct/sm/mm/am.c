/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "am.h"
#include "ep.h"

#include "ucs/arch/copy.h"

static ucs_status_t __attribute__((noinline, cold))
uct_xns_am_refuse(uint8_t id, size_t length)
{
    if (id >= UCT_AM_ID_MAX) {
        uct_host_error("Invalid active message id (valid range: 0..%d)",
                       (int)UCT_AM_ID_MAX - 1);
    } else {
        uct_host_error("Invalid am_short length: %zu (expected: <= %d)", length,
                       UCT_XNS_MAX_AM);
    }

    return UCS_ERR_INVALID_PARAM;
}

static inline ucs_status_t uct_xns_am_begin(uct_xns_ep_t *ep, uint8_t id,
                                            size_t length, char **data_p)
{
    ucs_status_t status;

    if (xns_unlikely((id >= UCT_AM_ID_MAX) || (length > UCT_XNS_MAX_AM))) {
        return uct_xns_am_refuse(id, length);
    }

    status = uct_xns_ep_admit(ep);
    if (xns_unlikely(status != UCS_OK)) {
        return status;
    }

    *data_p = uct_xns_ring_reserve(&ep->peer->conn.ring, length);
    return xns_likely(*data_p != NULL)
                   ? UCS_OK
                   : uct_xns_ep_starve(ep, UCT_XNS_NEEDS_RING);
}

static inline void uct_xns_am_end(uct_xns_ep_t *ep, uint8_t id, size_t length)
{
    uct_xns_ring_publish(&ep->peer->conn.ring, id, length);
    uct_xns_peer_notify(&uct_xns_ep_iface(ep)->peers, ep->peer);
}

ucs_status_t uct_xns_ep_am_short(uct_ep_h tl_ep, uint8_t id, uint64_t header,
                                 const void *payload, unsigned length)
{
    uct_xns_ep_t *ep = (uct_xns_ep_t *)tl_ep;
    size_t total     = sizeof(header) + length;
    ucs_status_t status;
    char *data = NULL;

    status = uct_xns_am_begin(ep, id, total, &data);
    if (xns_unlikely(status != UCS_OK)) {
        return status;
    }

    xns_copy(data + sizeof(header), payload, length);
    memcpy(data, &header, sizeof(header));
    uct_xns_am_end(ep, id, total);
    return UCS_OK;
}

ucs_status_t uct_xns_ep_am_short_iov(uct_ep_h tl_ep, uint8_t id,
                                     const uct_iov_t *iov, size_t iovcnt)
{
    uct_xns_ep_t *ep = (uct_xns_ep_t *)tl_ep;
    size_t total     = 0;
    ucs_status_t status;
    char *data = NULL;

    for (size_t i = 0; i < iovcnt; ++i) {
        total += iov[i].length * iov[i].count;
    }

    status = uct_xns_am_begin(ep, id, total, &data);
    if (xns_unlikely(status != UCS_OK)) {
        return status;
    }

    for (size_t i = 0; i < iovcnt; ++i) {
        xns_copy(data, iov[i].buffer, iov[i].length * iov[i].count);
        data += iov[i].length * iov[i].count;
    }

    uct_xns_am_end(ep, id, total);
    return UCS_OK;
}

ssize_t uct_xns_ep_am_bcopy(uct_ep_h tl_ep, uint8_t id,
                            uct_pack_callback_t pack, void *arg, unsigned flags)
{
    uct_xns_ep_t *ep = (uct_xns_ep_t *)tl_ep;
    ucs_status_t status;
    char *data = NULL;
    size_t length;

    status = uct_xns_am_begin(ep, id, UCT_XNS_MAX_AM, &data);
    if (xns_unlikely(status != UCS_OK)) {
        return status;
    }

    length = pack(data, arg);
    uct_xns_am_end(ep, id, length);
    return length;
}
