/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "atomic.h"
#include "serve.h"

#include "ucs/arch/copy.h"

/* So much, and then other links and our own transfers get a turn */
#define UCT_XNS_SERVE_BYTES (256 * 1024)

/* Less is not worth a shuttle. */
#define UCT_XNS_MIN_TRADE 2048

/* A batch of one link's requests being served */
typedef struct {
    uct_xns_client_t *client;
    uct_xns_peers_t *peers;
    uct_xns_home_t *home;
    unsigned slot;
    uct_xns_link_t *link;
    uct_xns_region_t *region; /* Pinned for as long as requests name it */
    uint64_t key;
    uct_xns_bulk_t *inflow; /* Our gets from this peer, if any were found */
    bool by_thread;
    uint32_t answered;
    bool owes_fence; /* For streaming stores since then */

    uct_xns_request_t *shared;
    uct_xns_request_t request; /* A private copy of that */
    uint64_t value;
    uct_xns_shuttle_t shuttle;
    bool is_streamed;
} uct_xns_job_t;

/* Where a put's data is or a get's goes, or NULL if that is out of bounds */
static void *uct_xns_job_stage(uct_xns_job_t *job)
{
    uct_xns_request_t *request = &job->request;

    switch (request->stage) {
    case UCT_XNS_STAGE_INLINE:
        if (request->opcode == UCT_XNS_OP_GET) {
            return (request->length <= sizeof(job->value)) ? &job->value : NULL;
        }
        return (request->length <= sizeof(request->data)) ? request->data
                                                          : NULL;
    case UCT_XNS_STAGE_BOUNCE:
        uct_xns_home_map_pool(job->home, job->slot);
        return (request->length <= sizeof(job->link->bounce))
                       ? job->link->bounce
                       : NULL;
    case UCT_XNS_STAGE_POOL:
        return uct_xns_home_in_pool(job->home, job->slot, request->offset,
                                    request->length);
    default:
        return NULL;
    }
}

/* Answer a get in a shuttle, if we get from that peer too. */
static bool uct_xns_job_trade(uct_xns_job_t *job, const void *memory,
                              size_t length)
{
    if (job->by_thread || (job->request.stage != UCT_XNS_STAGE_POOL) ||
        (length < UCT_XNS_MIN_TRADE)) {
        return false;
    }

    job->inflow = uct_xns_peers_inflow(
            job->peers,
            xns_load(&job->home->segment->header.senders[job->slot]));
    if (job->inflow != NULL) {
        job->inflow->is_exchange = true;
        if (length <= UCT_XNS_SHUTTLE_SIZE) {
            job->shuttle = uct_xns_bulk_trade(job->inflow, memory, length);
        }
    }

    return job->shuttle != UCT_XNS_SHUTTLE_NONE;
}

static void uct_xns_job_hand_over(uct_xns_job_t *job, void *stage,
                                  const void *memory, size_t length)
{
    xns_handoff_t *handoff = &job->client->handoff;

    if (uct_xns_job_trade(job, memory, length)) {
        return;
    }

    if (xns_handoff_may_bypass(handoff, length, true)) {
        job->owes_fence = job->is_streamed = true;
        xns_copy_unfenced(stage, memory, length);
    } else {
        xns_handoff_copy(handoff, stage, memory, length);
    }
}

static uct_xns_result_t uct_xns_job_copy_staged(uct_xns_job_t *job)
{
    const uct_xns_request_t *request = &job->request;
    void *memory                     = (void *)request->address;
    void *stage                      = uct_xns_job_stage(job);

    if (stage == NULL) {
        return UCT_XNS_RESULT_BAD_REQUEST;
    }

    if (request->opcode == UCT_XNS_OP_GET) {
        uct_xns_job_hand_over(job, stage, memory, request->length);
    } else {
        xns_copy_to(memory, stage, request->length,
                    request->flags & UCT_XNS_REQUEST_HUGE);
    }

    return UCT_XNS_RESULT_OK;
}

/* An offer to share a copy. What we do not claim, the initiator does itself. */
static void uct_xns_job_copy_mapped(uct_xns_job_t *job)
{
    const uct_xns_request_t *request = &job->request;
    bool huge                        = request->flags & UCT_XNS_REQUEST_HUGE;
    void *memory                     = (void *)request->address;
    uct_xns_attachment_t *attachment;
    void *theirs;

    if ((request->mapped.claim == 0) ||
        ((attachment = uct_xns_md_attach(request->mapped.memory_id)) == NULL)) {
        return;
    }

    if (uct_xns_range_holds(0, attachment->length, request->mapped.offset,
                            request->length) &&
        xns_exchange(&job->shared->mapped.claim, 0)) {
        theirs = attachment->data + request->mapped.offset;
        if (request->opcode == UCT_XNS_OP_GET) {
            xns_copy_to(theirs, memory, request->length, huge);
        } else {
            xns_copy_to(memory, theirs, request->length, huge);
        }
    }

    uct_xns_detach(attachment);
}

static uct_xns_result_t uct_xns_job_apply(uct_xns_job_t *job)
{
    const uct_xns_request_t *request = &job->request;

    if (request->opcode == UCT_XNS_OP_ATOMIC) {
        if (!uct_xns_atomic_is_valid(request->atomic_op, request->address,
                                     request->length)) {
            return UCT_XNS_RESULT_BAD_REQUEST;
        }
        job->value = uct_xns_atomic((void *)request->address, request->length,
                                    request->atomic_op, request->atomic.value,
                                    request->atomic.compare);
    } else if (request->stage == UCT_XNS_STAGE_MAPPED) {
        uct_xns_job_copy_mapped(job);
    } else {
        return uct_xns_job_copy_staged(job);
    }

    return UCT_XNS_RESULT_OK;
}

static void uct_xns_job_unpin(uct_xns_job_t *job)
{
    if (job->region != NULL) {
        uct_xns_region_unpin(job->region);
    }
}

static uct_xns_result_t uct_xns_job_run(uct_xns_job_t *job, uct_xns_md_t *md)
{
    const uct_xns_request_t *request = &job->request;
    uint64_t span                    = request->length;

    if (request->opcode == UCT_XNS_OP_NOP) {
        return UCT_XNS_RESULT_OK;
    } else if (request->opcode >= UCT_XNS_OP_LAST) {
        return UCT_XNS_RESULT_BAD_REQUEST;
    }

    /* A transfer that will overrun is refused from its first fragment. */
    if ((request->stage == UCT_XNS_STAGE_BOUNCE) ||
        (request->stage == UCT_XNS_STAGE_POOL)) {
        span = xns_max(span, request->span);
    }

    if ((job->region == NULL) || (job->key != request->key)) {
        uct_xns_job_unpin(job);
        job->key    = request->key;
        job->region = uct_xns_region_pin(&md->regions, job->key);
    }

    if ((job->region == NULL) ||
        !uct_xns_region_allows(&job->region->info, request->address, span,
                               uct_xns_access_of(request->opcode))) {
        return UCT_XNS_RESULT_BAD_KEY;
    }

    return uct_xns_job_apply(job);
}

static void uct_xns_job_fetch(uct_xns_job_t *job, unsigned index)
{
    job->shared      = &job->link->requests[index];
    job->value       = 0;
    job->shuttle     = UCT_XNS_SHUTTLE_NONE;
    job->is_streamed = false;

    /* The claim is apart, as the initiator may clear it at any time. */
    memcpy(&job->request, job->shared,
           offsetof(uct_xns_request_t, mapped.claim));
    job->request.mapped.claim = xns_load(&job->shared->mapped.claim);
    xns_compiler_fence();

    /* That miss then passes while we copy. */
    __builtin_prefetch(&job->link->requests[(index + 1) % UCT_XNS_QUEUE_LEN]);
}

/* Answer what has been served. All but the last were plain successes. */
static void uct_xns_job_answer(uct_xns_job_t *job, uct_xns_result_t result,
                               uct_xns_shuttle_t shuttle)
{
    uct_xns_response_t *response;
    bool is_last;

    if (job->owes_fence) {
        job->owes_fence = false;
        xns_streaming_fence();
    }

    while (job->answered != job->client->served) {
        response = &job->link->responses[job->answered++ % UCT_XNS_QUEUE_LEN];
        is_last  = job->answered == job->client->served;

        response->result    = is_last ? result : UCT_XNS_RESULT_OK;
        response->shuttle   = is_last ? shuttle : UCT_XNS_SHUTTLE_NONE;
        response->by_thread = job->by_thread;
        response->value     = job->value;
        xns_store_release(&response->stamp, job->answered); /* RESPONSE */
    }
}

unsigned uct_xns_client_serve(uct_xns_client_t *client, uct_xns_md_t *md,
                              uct_xns_peers_t *peers, unsigned slot,
                              bool by_thread)
{
    uct_xns_job_t job = {.client    = client,
                         .peers     = peers,
                         .home      = peers->home,
                         .slot      = slot,
                         .link      = &peers->home->segment->links[slot],
                         .by_thread = by_thread,
                         .answered  = client->served};
    unsigned count    = 0;
    size_t bytes      = 0;
    uct_xns_result_t result;

    while ((count < UCT_XNS_QUEUE_LEN) && (bytes < UCT_XNS_SERVE_BYTES) &&
           uct_xns_client_waits(client, job.link)) {
        uct_xns_job_fetch(&job, client->served % UCT_XNS_QUEUE_LEN);
        result = uct_xns_job_run(&job, md);
        if (job.shuttle == UCT_XNS_SHUTTLE_SOON) {
            break;
        }

        xns_store(&client->served, client->served + 1);

        /* A fence takes as long as 8 KB do, so a stream's fragments
         * share one. */
        if (!job.is_streamed || !(job.request.flags & UCT_XNS_REQUEST_QUEUED)) {
            uct_xns_job_answer(&job, result, job.shuttle);
        }

        bytes += job.request.length;
        ++count;
    }

    uct_xns_job_answer(&job, UCT_XNS_RESULT_OK, UCT_XNS_SHUTTLE_NONE);
    xns_store_release(&job.link->ring_ctl.answered, job.answered);
    uct_xns_job_unpin(&job);

    /* The next shuttle to come can take the next request's data back. */
    if (job.shuttle != UCT_XNS_SHUTTLE_NONE) {
        job.inflow->is_paced = uct_xns_client_waits(client, job.link);
    }

    return count;
}
