/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "atomic.h"
#include "bulk.h"

#include "ucs/arch/copy.h"

#include <sched.h>
#include <stdlib.h>

#define UCT_XNS_MAX_FRAGMENT          (256 * 1024ul)
#define UCT_XNS_MIN_EXCHANGE_FRAGMENT (32 * 1024ul)

/* One peer leaves some of the pool to the others. */
#define UCT_XNS_WINDOW (UCT_XNS_POOL_SIZE * 3 / 4)

/* So much is copied in one call, and then other work gets a turn. */
#define UCT_XNS_BULK_BYTES (256 * 1024)

void uct_xns_bulk_init(uct_xns_bulk_t *bulk, uct_xns_conn_t *conn,
                       uct_xns_pool_t *pool)
{
    /* Most peers never use the arrays, whose pages then stay untouched. */
    memset(bulk, 0, offsetof(uct_xns_bulk_t, cq.entries));
    bulk->conn          = conn;
    bulk->pool          = pool;
    bulk->shuttles.conn = conn;
}

static uct_xns_op_t *uct_xns_bulk_op(uct_xns_bulk_t *bulk, uint32_t index)
{
    return &bulk->ops[index % UCT_XNS_MAX_OPS];
}

static uct_xns_fragment_t *uct_xns_bulk_fragment(uct_xns_bulk_t *bulk,
                                                 uint32_t index)
{
    return &bulk->fragments[index % UCT_XNS_QUEUE_LEN];
}

static uct_xns_request_t *uct_xns_bulk_request(uct_xns_bulk_t *bulk,
                                               uint32_t index)
{
    return &bulk->conn->ring.link->requests[index % UCT_XNS_QUEUE_LEN];
}

static const uct_xns_response_t *uct_xns_bulk_response(uct_xns_bulk_t *bulk,
                                                       uint32_t index)
{
    const uct_xns_response_t *response =
            &bulk->conn->ring.link->responses[index % UCT_XNS_QUEUE_LEN];

    /* RESPONSE */
    return (xns_load_acquire(&response->stamp) == index + 1) ? response : NULL;
}

static bool uct_xns_bulk_request_is_wiped(uct_xns_bulk_t *bulk, uint32_t index)
{
    return xns_load(&uct_xns_bulk_request(bulk, index)->stamp) != index + 1;
}

/* By the target's own count, whatever has become of the response */
static bool uct_xns_bulk_was_answered(uct_xns_bulk_t *bulk, uint32_t index)
{
    uint32_t count =
            xns_load_acquire(&bulk->conn->ring.link->ring_ctl.answered);

    return (int32_t)(count - index) > 0;
}

/* Where its data lies: in shared memory, and below in the caller's buffer */
static void *uct_xns_fragment_data(uct_xns_bulk_t *bulk,
                                   const uct_xns_fragment_t *fragment)
{
    return (fragment->stage == UCT_XNS_STAGE_POOL)
                   ? (bulk->pool->base + fragment->pool_offset)
                   : bulk->conn->ring.link->bounce;
}

static char *uct_xns_fragment_buffer(const uct_xns_fragment_t *fragment)
{
    return fragment->op->buffer + fragment->buffer_offset;
}

/*
 * A lone transfer is cut finer, so that the second copy starts early. Each
 * fragment costs about a page's time, so the best size is sqrt(length * page).
 * In an exchange neither core waits, and a fragment should fit a shuttle.
 */
static size_t uct_xns_bulk_fragment_size(const uct_xns_bulk_t *bulk,
                                         const uct_xns_op_t *op)
{
    unsigned log2_pages = 63 - __builtin_clzl((op->length / UCT_XNS_PAGE) | 1);
    size_t size         = (bulk->outstanding > 1)
                                  ? UCT_XNS_MAX_FRAGMENT
                                  : ((size_t)UCT_XNS_PAGE << (log2_pages / 2));

    if (bulk->is_exchange || bulk->was_exchange) {
        size = xns_min(xns_max(size, UCT_XNS_MIN_EXCHANGE_FRAGMENT),
                       UCT_XNS_SHUTTLE_SIZE);
    }

    return xns_min(xns_min(size, UCT_XNS_MAX_FRAGMENT),
                   op->length - op->offset);
}

static bool uct_xns_bulk_stage(uct_xns_bulk_t *bulk,
                               uct_xns_fragment_t *fragment)
{
    size_t size = uct_xns_bulk_fragment_size(bulk, fragment->op);

    if (uct_xns_conn_may_use_pool(bulk->conn) &&
        (bulk->pool_bytes + size <= UCT_XNS_WINDOW)) {
        fragment->length = uct_xns_pool_seek(bulk->pool, 1, size);
        if (fragment->length > 0) {
            fragment->stage       = UCT_XNS_STAGE_POOL;
            fragment->pool_offset = uct_xns_pool_offset(bulk->pool);
            uct_xns_pool_take(bulk->pool, fragment->length);
            bulk->pool_bytes += fragment->length;
            return true;
        }
    }

    if (bulk->bounce_busy || (bulk->pool_bytes > 0)) {
        return false;
    }

    fragment->stage   = UCT_XNS_STAGE_BOUNCE;
    fragment->length  = xns_min(size, UCT_XNS_PAGE);
    bulk->bounce_busy = true;
    return true;
}

static void uct_xns_bulk_unstage(uct_xns_bulk_t *bulk,
                                 const uct_xns_fragment_t *fragment)
{
    if (fragment->stage == UCT_XNS_STAGE_POOL) {
        uct_xns_pool_give(bulk->pool, fragment->pool_offset, fragment->length);
        bulk->pool_bytes -= fragment->length;
    } else if (fragment->stage == UCT_XNS_STAGE_BOUNCE) {
        bulk->bounce_busy = false;
    }

    --fragment->op->in_flight;
    ++bulk->answered;
}

/* Post an operation's next request. Returns the bytes copied, or -1. */
static ssize_t uct_xns_bulk_post_one(uct_xns_bulk_t *bulk, uct_xns_op_t *op)
{
    uct_xns_request_t *shared    = uct_xns_bulk_request(bulk, bulk->posted);
    uct_xns_fragment_t *fragment = uct_xns_bulk_fragment(bulk, bulk->posted);
    uct_xns_request_t request    = op->request;
    size_t copied                = 0;

    *fragment = (uct_xns_fragment_t){.op            = op,
                                     .buffer_offset = op->offset,
                                     .length        = op->length,
                                     .stage         = request.stage};

    if (request.stage == UCT_XNS_STAGE_POOL) {
        if (!uct_xns_bulk_stage(bulk, fragment)) {
            return -1;
        }

        request.stage  = fragment->stage;
        request.offset = fragment->pool_offset;
        request.span   = op->length - op->offset;
        request.address += op->offset;
        request.flags |= (bulk->outstanding > 1) ? UCT_XNS_REQUEST_QUEUED : 0;
        if (request.opcode == UCT_XNS_OP_PUT) {
            copied = fragment->length;
            xns_handoff_copy(&bulk->handoff,
                             uct_xns_fragment_data(bulk, fragment),
                             uct_xns_fragment_buffer(fragment), copied);
        }
    }

    request.length = fragment->length;
    op->offset += fragment->length;
    op->posted = op->offset == op->length;
    ++op->in_flight;

    memcpy(&shared->opcode, &request.opcode,
           sizeof(request) - offsetof(uct_xns_request_t, opcode));
    xns_store_release(&shared->stamp, ++bulk->posted); /* REQUEST */
    return copied;
}

/* If this misses a target that has just stopped polling, the kick that follows
 * a long wait makes up for it. */
static void uct_xns_bulk_notify(uct_xns_bulk_t *bulk)
{
    uct_xns_conn_t *conn = bulk->conn;
    bool asleep          = !uct_xns_conn_is_polled(conn) &&
                  (uct_xns_bell_ring(conn->header, conn->slot) != 0);

    if (asleep || bulk->target_by_thread) {
        uct_xns_conn_kick(conn);
    }
}

static unsigned uct_xns_bulk_post(uct_xns_bulk_t *bulk)
{
    uint32_t first = bulk->posted;
    size_t bytes   = 0;
    uct_xns_op_t *op;
    ssize_t copied;

    while (bulk->posting != bulk->tail) {
        op = uct_xns_bulk_op(bulk, bulk->posting);
        if (op->posted) {
            ++bulk->posting;
        } else if ((bulk->posted - bulk->answered < UCT_XNS_QUEUE_LEN) &&
                   (bytes < UCT_XNS_BULK_BYTES) &&
                   ((copied = uct_xns_bulk_post_one(bulk, op)) >= 0)) {
            bytes += copied;
        } else {
            break;
        }
    }

    if (bulk->posted != first) {
        uct_xns_bulk_notify(bulk);
    }

    return bulk->posted - first;
}

void uct_xns_bulk_push(uct_xns_bulk_t *bulk)
{
    ++uct_xns_bulk_next(bulk)->issuer->outstanding;
    ++bulk->outstanding;
    ++bulk->tail;
}

void uct_xns_bulk_submit(uct_xns_bulk_t *bulk)
{
    if (bulk->outstanding == 0) {
        bulk->was_exchange = bulk->is_exchange;
        bulk->is_exchange  = false;
    }

    uct_xns_conn_note_method(bulk->conn, UCT_XNS_METHOD_PIPELINE);
    uct_xns_bulk_push(bulk);
    uct_xns_bulk_post(bulk);
}

/* Nobody waits for the operation any longer, and its buffer is not ours. */
static void uct_xns_bulk_disown(uct_xns_bulk_t *bulk, uct_xns_op_t *op)
{
    --op->issuer->outstanding;
    --bulk->outstanding;
    op->issuer = NULL;
    op->posted = true;
}

void uct_xns_bulk_offer(uct_xns_bulk_t *bulk)
{
    uct_xns_op_t *op = uct_xns_bulk_next(bulk);

    op->request.mapped.claim = 1;
    uct_xns_bulk_push(bulk);
    uct_xns_bulk_post_one(bulk, op);
    ++bulk->posting;

    /* No kick: a thread on a busy core would be slower than we are alone. */
    if (!uct_xns_conn_is_polled(bulk->conn)) {
        uct_xns_bell_ring(bulk->conn->header, bulk->conn->slot);
    }
}

static bool uct_xns_bulk_reclaim(uct_xns_bulk_t *bulk, uint32_t index)
{
    return xns_exchange(&uct_xns_bulk_request(bulk, index)->mapped.claim, 0);
}

bool uct_xns_bulk_withdraw(uct_xns_bulk_t *bulk)
{
    if (!uct_xns_bulk_reclaim(bulk, bulk->posted - 1)) {
        return false;
    }

    uct_xns_bulk_disown(bulk, uct_xns_bulk_op(bulk, bulk->tail - 1));
    return true;
}

/* Returns the bytes copied. */
static size_t uct_xns_bulk_receive(uct_xns_bulk_t *bulk,
                                   const uct_xns_fragment_t *fragment,
                                   const uct_xns_response_t *response)
{
    uct_xns_op_t *op = fragment->op;
    uint64_t value   = response->value;

    /* A shuttle that was in order would not have come this way. */
    if ((response->result != UCT_XNS_RESULT_OK) || (response->shuttle != 0)) {
        op->issuer->status = (response->result != UCT_XNS_RESULT_OK)
                                     ? UCS_ERR_INVALID_ADDR
                                     : UCS_ERR_CONNECTION_RESET;
        op->posted         = true;
        bulk->has_failure  = true;
    } else if ((op->request.opcode == UCT_XNS_OP_PUT) || (op->buffer == NULL) ||
               (fragment->stage == UCT_XNS_STAGE_MAPPED)) {
        return 0;
    } else if (op->request.opcode == UCT_XNS_OP_ATOMIC) {
        uct_xns_atomic_deliver(op->buffer, op->length, value);
    } else if (fragment->stage == UCT_XNS_STAGE_INLINE) {
        xns_copy(op->buffer, &value, xns_min(op->length, sizeof(value)));
    } else {
        xns_copy_to(uct_xns_fragment_buffer(fragment),
                    uct_xns_fragment_data(bulk, fragment), fragment->length,
                    op->request.flags & UCT_XNS_REQUEST_HUGE);
        return fragment->length;
    }

    return 0;
}

/* The response to the oldest request, or NULL */
static const uct_xns_response_t *uct_xns_bulk_next_answer(uct_xns_bulk_t *bulk)
{
    const uct_xns_response_t *response;

    if ((bulk->answered == bulk->posted) ||
        ((response = uct_xns_bulk_response(bulk, bulk->answered)) == NULL)) {
        return NULL;
    }

    bulk->target_by_thread = response->by_thread;
    return response;
}

bool uct_xns_bulk_is_getting(uct_xns_bulk_t *bulk)
{
    const uct_xns_fragment_t *oldest =
            uct_xns_bulk_fragment(bulk, bulk->answered);

    return (bulk->answered != bulk->posted) &&
           (oldest->stage == UCT_XNS_STAGE_POOL) &&
           (oldest->op->request.opcode == UCT_XNS_OP_GET);
}

/* The shuttle that has come with the response to the oldest request, if any */
static uct_xns_shuttle_t
uct_xns_bulk_arrival(uct_xns_bulk_t *bulk, const uct_xns_response_t *response)
{
    unsigned theirs = (response != NULL) ? xns_load(&response->shuttle) : 0;

    if ((theirs == UCT_XNS_SHUTTLE_NONE) ||
        (response->result != UCT_XNS_RESULT_OK) ||
        !uct_xns_bulk_is_getting(bulk) ||
        (uct_xns_bulk_fragment(bulk, bulk->answered)->length >
         UCT_XNS_SHUTTLE_SIZE)) {
        return UCT_XNS_SHUTTLE_NONE;
    }

    return uct_xns_shuttle_accept(&bulk->shuttles, theirs);
}

/* Empty that shuttle, and refill it with @a data. */
static void uct_xns_bulk_unload(uct_xns_bulk_t *bulk, uct_xns_shuttle_t shuttle,
                                const char *data, size_t length)
{
    const uct_xns_fragment_t *fragment =
            uct_xns_bulk_fragment(bulk, bulk->answered);
    char *shared  = uct_xns_shuttle_data(&bulk->shuttles, shuttle);
    char *buffer  = uct_xns_fragment_buffer(fragment);
    size_t wanted = (fragment->op->issuer != NULL) ? fragment->length : 0;

    if (fragment->op->request.flags & UCT_XNS_REQUEST_HUGE) {
        xns_copy_to(buffer, shared, wanted, true);
        wanted = 0;
    }

    xns_copy_swap(buffer, wanted, shared, data, length);
    uct_xns_bulk_unstage(bulk, fragment);
}

uct_xns_shuttle_t uct_xns_bulk_trade(uct_xns_bulk_t *bulk, const char *data,
                                     size_t length)
{
    uct_xns_shuttle_t shuttle =
            uct_xns_bulk_arrival(bulk, uct_xns_bulk_next_answer(bulk));

    if (shuttle != UCT_XNS_SHUTTLE_NONE) {
        uct_xns_bulk_unload(bulk, shuttle, data, length);
        return shuttle;
    }

    shuttle = uct_xns_shuttle_claim(&bulk->shuttles);
    if ((shuttle != UCT_XNS_SHUTTLE_NONE) &&
        (shuttle != UCT_XNS_SHUTTLE_SOON)) {
        xns_copy_swap(NULL, 0, uct_xns_shuttle_data(&bulk->shuttles, shuttle),
                      data, length);
    }

    return shuttle;
}

static unsigned uct_xns_bulk_take_answers(uct_xns_bulk_t *bulk)
{
    uint32_t first = bulk->answered;
    size_t bytes   = 0;
    const uct_xns_response_t *response;
    uct_xns_fragment_t *fragment;
    uct_xns_shuttle_t shuttle;
    bool is_paced = bulk->is_paced;

    bulk->is_paced = false;
    while ((bytes < UCT_XNS_BULK_BYTES) &&
           ((response = uct_xns_bulk_next_answer(bulk)) != NULL)) {
        fragment = uct_xns_bulk_fragment(bulk, bulk->answered);
        shuttle  = uct_xns_bulk_arrival(bulk, response);
        if (shuttle == UCT_XNS_SHUTTLE_NONE) {
            if (fragment->op->issuer != NULL) {
                bytes += uct_xns_bulk_receive(bulk, fragment, response);
            }
            uct_xns_bulk_unstage(bulk, fragment);
        } else if (is_paced) {
            return 1;
        } else {
            bytes += fragment->length;
            uct_xns_bulk_unload(bulk, shuttle, NULL, 0);
            uct_xns_shuttle_free(&bulk->shuttles, shuttle);
        }
    }

    return bulk->answered - first;
}

/* The callbacks may queue, cancel and destroy, so the operation
 * leaves first. */
static void uct_xns_bulk_retire(uct_xns_bulk_t *bulk)
{
    uct_xns_op_t *slot = uct_xns_bulk_op(bulk, bulk->head);
    uct_xns_op_t op    = *slot;
    ucs_status_t status;

    if (bulk->posting == bulk->head++) {
        ++bulk->posting;
    }

    if (op.issuer != NULL) {
        status = op.issuer->status;
        uct_xns_bulk_disown(bulk, slot);
        if ((op.unpack != NULL) && (status == UCS_OK)) {
            op.unpack(op.unpack_arg, op.buffer, op.length);
        }
        uct_host_complete(op.comp, status);
    }

    if (op.owns_buffer) {
        free(op.buffer);
    }
}

static unsigned uct_xns_bulk_retire_all(uct_xns_bulk_t *bulk)
{
    unsigned count = uct_xns_cq_drain(&bulk->cq);

    for (; (bulk->head != bulk->tail) && (count < UCT_XNS_MAX_OPS); ++count) {
        const uct_xns_op_t *op = uct_xns_bulk_op(bulk, bulk->head);

        if (!op->posted || (op->in_flight > 0)) {
            break;
        }
        uct_xns_bulk_retire(bulk);

        /* The next may be a flush, which covers what that callback began. */
        count += uct_xns_cq_drain(&bulk->cq);
    }

    return count;
}

unsigned uct_xns_bulk_progress(uct_xns_bulk_t *bulk)
{
    unsigned count = uct_xns_bulk_take_answers(bulk);

    count += uct_xns_bulk_post(bulk);
    return count + uct_xns_bulk_retire_all(bulk);
}

/* The one case in which the target writes or reads the caller's buffer */
static void uct_xns_bulk_await_mapped(uct_xns_bulk_t *bulk,
                                      const uct_xns_op_t *op)
{
    for (uint32_t index = bulk->answered; index != bulk->posted; ++index) {
        if ((uct_xns_bulk_fragment(bulk, index)->op != op) ||
            uct_xns_bulk_reclaim(bulk, index)) {
            continue;
        }

        while (!uct_xns_bulk_was_answered(bulk, index) &&
               !uct_xns_bulk_request_is_wiped(bulk, index) &&
               uct_xns_conn_is_alive(bulk->conn) &&
               !xns_file_is_inherited(&bulk->conn->fifo)) {
            uct_xns_conn_kick(bulk->conn);
            sched_yield();
        }
    }
}

void uct_xns_bulk_cancel(uct_xns_bulk_t *bulk, const uct_xns_issuer_t *issuer,
                         ucs_status_t status)
{
    uint32_t tail = bulk->tail;

    uct_xns_cq_cancel(&bulk->cq, issuer, status);
    for (uint32_t index = bulk->head; index != tail; ++index) {
        uct_xns_op_t *op = uct_xns_bulk_op(bulk, index);

        if (op->issuer != issuer) {
            continue;
        }

        if (op->request.stage == UCT_XNS_STAGE_MAPPED) {
            uct_xns_bulk_await_mapped(bulk, op);
        }

        uct_xns_bulk_disown(bulk, op);
        uct_host_complete(op->comp, status);
    }
}

bool uct_xns_bulk_is_broken(uct_xns_bulk_t *bulk)
{
    uint32_t oldest = bulk->answered;

    if (oldest == bulk->posted) {
        return false;
    }

    return uct_xns_bulk_was_answered(bulk, oldest)
                   ? (uct_xns_bulk_response(bulk, oldest) == NULL)
                   : uct_xns_bulk_request_is_wiped(bulk, oldest);
}

void uct_xns_bulk_abandon(uct_xns_bulk_t *bulk)
{
    while (bulk->answered != bulk->posted) {
        const uct_xns_fragment_t *fragment =
                uct_xns_bulk_fragment(bulk, bulk->answered);

        uct_xns_bulk_unstage(bulk, fragment);
        if (fragment->stage == UCT_XNS_STAGE_POOL) {
            uct_xns_pool_withhold(bulk->pool, fragment->pool_offset,
                                  fragment->length, &bulk->conn->ring);
        }
    }

    if (!uct_xns_conn_is_alive(bulk->conn)) {
        uct_xns_pool_recall(bulk->pool, &bulk->conn->ring);
    }

    uct_xns_shuttles_recall(&bulk->shuttles);
    uct_xns_bulk_retire_all(bulk);
}
