/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "shuttle.h"

/* Far longer than a peer that makes progress takes to send one back */
#define UCT_XNS_SHUTTLE_WAITS 256

/* Where a shuttle lies, and what its user is while this pair uses it */
typedef struct {
    char *data;
    uint64_t *user;
    uint64_t id;
} uct_xns_shuttle_ref_t;

static uct_xns_shuttle_ref_t
uct_xns_shuttle_ref(const uct_xns_shuttles_t *shuttles, unsigned shuttle)
{
    const uct_xns_tx_link_t *tx = shuttles->tx;
    bool is_ours                = shuttle <= UCT_XNS_SHUTTLES;
    unsigned index = shuttle - 1 - (is_ours ? 0 : UCT_XNS_SHUTTLES);
    uct_xns_shm_t *shm =
            is_ours ? tx->segment->shm : (uct_xns_shm_t *)tx->header;

    return (uct_xns_shuttle_ref_t){.data = shm->shuttles[index],
                                   .user = &shm->header.shuttle_users[index].id,
                                   .id   = is_ours ? tx->fifo.id
                                                   : tx->segment->id};
}

char *uct_xns_shuttle_data(const uct_xns_shuttles_t *shuttles,
                           uct_xns_shuttle_t shuttle)
{
    return uct_xns_shuttle_ref(shuttles, shuttle).data;
}

static bool uct_xns_shuttle_ref_take(uct_xns_shuttle_ref_t ref)
{
    /* SHUTTLE */
    return (xns_load(ref.user) == 0) &&
           __sync_bool_compare_and_swap(ref.user, 0, ref.id);
}

static bool uct_xns_shuttle_ref_is_in_use(uct_xns_shuttle_ref_t ref)
{
    return xns_load(ref.user) == ref.id;
}

uct_xns_shuttle_t uct_xns_shuttle_accept(uct_xns_shuttles_t *shuttles,
                                         unsigned theirs)
{
    unsigned ours = (theirs > UCT_XNS_SHUTTLES) ? (theirs - UCT_XNS_SHUTTLES)
                                                : (theirs + UCT_XNS_SHUTTLES);

    if ((theirs > UCT_XNS_SHUTTLE_LAST) ||
        !uct_xns_shuttle_ref_is_in_use(uct_xns_shuttle_ref(shuttles, ours))) {
        return UCT_XNS_SHUTTLE_NONE;
    }

    shuttles->waits = 0;
    return ours;
}

uct_xns_shuttle_t uct_xns_shuttle_claim(uct_xns_shuttles_t *shuttles)
{
    unsigned in_use = 0;
    unsigned shuttle;

    while (shuttles->warm != 0) {
        shuttle = __builtin_ctz(shuttles->warm);
        shuttles->warm &= shuttles->warm - 1;
        if (uct_xns_shuttle_ref_take(uct_xns_shuttle_ref(shuttles, shuttle))) {
            return shuttle;
        }
    }

    for (shuttle = 1; shuttle <= UCT_XNS_SHUTTLE_LAST; ++shuttle) {
        in_use += uct_xns_shuttle_ref_is_in_use(
                uct_xns_shuttle_ref(shuttles, shuttle));
    }

    /* Beyond that many, the rest are likely warm in the peer's cache. */
    for (shuttle = 1;
         (shuttle <= UCT_XNS_SHUTTLE_LAST) && (in_use < UCT_XNS_SHUTTLES);
         ++shuttle) {
        if (uct_xns_shuttle_ref_take(uct_xns_shuttle_ref(shuttles, shuttle))) {
            return shuttle;
        }
    }

    if ((in_use == 0) || (shuttles->waits == UCT_XNS_SHUTTLE_WAITS)) {
        return UCT_XNS_SHUTTLE_NONE;
    }

    ++shuttles->waits;
    return UCT_XNS_SHUTTLE_SOON;
}

void uct_xns_shuttle_free(uct_xns_shuttles_t *shuttles,
                          uct_xns_shuttle_t shuttle)
{
    xns_store_release(uct_xns_shuttle_ref(shuttles, shuttle).user,
                      0); /* SHUTTLE */
    shuttles->warm |= UCS_BIT(shuttle);
}

void uct_xns_shuttles_recall(uct_xns_shuttles_t *shuttles)
{
    for (unsigned shuttle = 1; shuttle <= UCT_XNS_SHUTTLES; ++shuttle) {
        /* A peer that lives may still write there, and a forked child does not
         * know what its parent has yet to read. */
        if (uct_xns_shuttle_ref_is_in_use(
                    uct_xns_shuttle_ref(shuttles, shuttle)) &&
            !xns_file_is_inherited(&shuttles->tx->fifo) &&
            !uct_xns_tx_link_is_alive(shuttles->tx)) {
            uct_xns_shuttle_free(shuttles, shuttle);
        }
    }
}
