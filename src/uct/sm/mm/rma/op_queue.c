/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "op_queue.h"

#include "ucs/arch/cpu.h"
#include "ucs/sys/invariant.h"

#include <stdlib.h>

void uct_xns_op_queue_init(uct_xns_op_queue_t *queue,
                           uct_xns_op_t ops[UCT_XNS_MAX_OPS])
{
    *queue = (uct_xns_op_queue_t){
            .mask = UCT_XNS_MAX_OPS - 1, .ops = ops, .usual_ops = ops};
}

static void uct_xns_op_queue_move(uct_xns_op_queue_t *queue, uct_xns_op_t *ops,
                                  uint32_t mask)
{
    for (uint32_t index = queue->head; index != queue->tail; ++index) {
        ops[index & mask] = *uct_xns_op_queue_at(queue, index);
    }

    if (queue->ops != queue->usual_ops) {
        free(queue->ops);
    }

    queue->ops  = ops;
    queue->mask = mask;
}

bool uct_xns_op_queue_grow(uct_xns_op_queue_t *queue)
{
    size_t count = 2 * ((size_t)queue->mask + 1);
    uct_xns_op_t *ops;

    if (uct_xns_op_queue_length(queue) <= queue->mask) {
        return true;
    }

    ops = (count <= INT32_MAX) ? malloc(count * sizeof(*ops)) : NULL;
    if (ops != NULL) {
        uct_xns_op_queue_move(queue, ops, count - 1);
    }

    return ops != NULL;
}

void uct_xns_op_queue_push(uct_xns_op_queue_t *queue)
{
    xns_assert(uct_xns_op_queue_length(queue) <= queue->mask);
    ++uct_xns_op_queue_at(queue, queue->tail++)->issuer->outstanding;
    ++queue->outstanding;
}

void uct_xns_op_queue_disown(uct_xns_op_queue_t *queue, uct_xns_op_t *op)
{
    xns_assert((op->issuer->outstanding > 0) && (queue->outstanding > 0));
    --op->issuer->outstanding;
    --queue->outstanding;
    op->issuer = NULL;
    op->posted = true;
}

/* The operation leaves first: its callbacks may queue, cancel and destroy. */
static void uct_xns_op_queue_retire_head(uct_xns_op_queue_t *queue)
{
    uct_xns_op_t *slot = uct_xns_op_queue_at(queue, queue->head);
    uct_xns_op_t op    = *slot;
    ucs_status_t status;

    if (queue->posting == queue->head++) {
        ++queue->posting;
    }

    if (op.issuer != NULL) {
        status = op.issuer->status;
        uct_xns_op_queue_disown(queue, slot);
        if ((op.unpack != NULL) && (status == UCS_OK)) {
            op.unpack(op.unpack_arg, op.buffer, op.length);
        }
        uct_host_complete(op.comp, status);
    }

    if (op.owns_buffer) {
        free(op.buffer);
    }
}

unsigned uct_xns_op_queue_retire(uct_xns_op_queue_t *queue, uct_xns_cq_t *cq)
{
    unsigned count = uct_xns_cq_drain(cq);

    for (; (queue->head != queue->tail) && (count < UCT_XNS_MAX_OPS); ++count) {
        const uct_xns_op_t *op = uct_xns_op_queue_at(queue, queue->head);

        if (!op->posted || (op->in_flight > 0)) {
            break;
        }
        uct_xns_op_queue_retire_head(queue);

        /* The next may be a flush, which covers what that callback began. */
        count += uct_xns_cq_drain(cq);
    }

    if (xns_unlikely(queue->ops != queue->usual_ops) &&
        (queue->head == queue->tail)) {
        uct_xns_op_queue_move(queue, queue->usual_ops, UCT_XNS_MAX_OPS - 1);
    }

    return count;
}
