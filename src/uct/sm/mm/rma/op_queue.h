/* SPDX-License-Identifier: BSD-3-Clause */

/* An initiator's operations, from their submission to their completion. */

#ifndef UCT_XNS_OP_QUEUE_H_
#define UCT_XNS_OP_QUEUE_H_

#include "cq.h"
#include "uct/sm/mm/wire/wire.h"

/* Only gets may go beyond it. */
#define UCT_XNS_MAX_OPS 128

typedef struct {
    /* What the caller fills in */
    uct_xns_issuer_t *issuer; /* NULL once cancelled */
    uct_completion_t *comp;
    char *buffer; /* NULL if the data is in the request, or is to be unpacked */
    size_t length;
    uct_unpack_callback_t unpack; /* Gets the whole buffer at the end */
    void *unpack_arg;
    bool owns_buffer;
    bool posted; /* No more requests to post; set at first for a flush */

    /* The template of its requests */
    uct_xns_request_t request;

    size_t offset; /* Of the next request */
    unsigned in_flight;
} uct_xns_op_t;

typedef struct {
    /* The oldest, the first with requests to post, and the next */
    uint32_t head, posting, tail;
    uint32_t mask;
    unsigned outstanding; /* Those that someone waits for */
    uct_xns_op_t *ops;    /* The usual array, or a larger one */
    uct_xns_op_t *usual_ops;
} uct_xns_op_queue_t;

void uct_xns_op_queue_init(uct_xns_op_queue_t *queue,
                           uct_xns_op_t ops[UCT_XNS_MAX_OPS]);

/** Make sure of a place for one more operation. The others may move. */
bool uct_xns_op_queue_grow(uct_xns_op_queue_t *queue);

/** Add the operation that has been filled in at the tail. */
void uct_xns_op_queue_push(uct_xns_op_queue_t *queue);

/** Nobody waits for the operation any longer, and its buffer is not ours. */
void uct_xns_op_queue_disown(uct_xns_op_queue_t *queue, uct_xns_op_t *op);

/**
 * Complete the oldest operations that are done, each after what is in @a cq.
 * Returns how many of both have left.
 */
unsigned uct_xns_op_queue_retire(uct_xns_op_queue_t *queue, uct_xns_cq_t *cq);

static inline uct_xns_op_t *uct_xns_op_queue_at(const uct_xns_op_queue_t *queue,
                                                uint32_t index)
{
    return &queue->ops[index & queue->mask];
}

static inline uint32_t uct_xns_op_queue_length(const uct_xns_op_queue_t *queue)
{
    return queue->tail - queue->head;
}

#endif
