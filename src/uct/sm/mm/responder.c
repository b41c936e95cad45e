/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "responder.h"

#include "rma/target.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

/* Up to so many, dead links may wait for progress, or for a quiet second. */
#define UCT_XNS_FEW_LINKS 16

/* How long the thread waits for a next request before it sleeps again. It
 * likely shares a core with the program. */
#define UCT_XNS_LINGER_NS 10000

/* Discover a slot, and connect back to its sender if progress has not. */
static uct_xns_slot_t *uct_xns_responder_visit(uct_xns_responder_t *responder,
                                               unsigned index)
{
    uct_xns_slot_t *slot = uct_xns_slots_discover(responder->slots, index);

    if ((slot != NULL) && (xns_load(&slot->state) == UCT_XNS_SLOT_NEW)) {
        uct_xns_slot_set_state(slot, UCT_XNS_SLOT_CONNECTED);
        uct_xns_peers_connect_back(
                responder->peers,
                uct_xns_slots_sender(responder->slots, index));
    }

    return slot;
}

/* Returns how many slots are left that progress has not adopted. */
static unsigned uct_xns_responder_visit_all(uct_xns_responder_t *responder,
                                            bool reap)
{
    unsigned count = 0;
    uct_xns_slot_t *slot;

    for (unsigned index = 0; index < UCT_XNS_MAX_LINKS; ++index) {
        slot = uct_xns_responder_visit(responder, index);
        count += (slot != NULL) && !uct_xns_slot_is_adopted(slot) &&
                 !(reap && uct_xns_slots_reap(responder->slots, slot));
    }

    return count;
}

/* Senders may come and go while the worker sleeps or computes. Returns whether
 * there were any. */
static bool uct_xns_responder_sweep(uct_xns_responder_t *responder, bool is_due)
{
    unsigned count = uct_xns_responder_visit_all(responder, false);

    responder->unadopted = xns_min(responder->unadopted, count);
    if (is_due || (count >= responder->unadopted + UCT_XNS_FEW_LINKS)) {
        responder->unadopted = uct_xns_responder_visit_all(responder, true);
        uct_xns_peers_reap_unadopted(responder->peers);
    }

    return count > 0;
}

static unsigned uct_xns_responder_serve_classes(uct_xns_responder_t *responder,
                                                uint32_t classes)
{
    const uct_xns_target_t target = {.regions   = responder->regions,
                                     .is_thread = true};
    unsigned count                = 0;
    uct_xns_slot_t *slot;

    for (; classes != 0; classes &= classes - 1) {
        for (unsigned index = __builtin_ctz(classes); index < UCT_XNS_MAX_LINKS;
             index += UCT_XNS_KICK_CLASSES) {
            slot = uct_xns_responder_visit(responder, index);
            if (slot != NULL) {
                count += uct_xns_target_serve(&target, slot);
            }
        }
    }

    return count;
}

/* If progress has the lock we go back to sleep; an initiator kicks again. */
static void uct_xns_responder_linger(uct_xns_responder_t *responder)
{
    uint32_t *kick   = &responder->slots->segment->shm->header.kick;
    uint64_t last_ns = xns_time_ns();
    uint32_t classes = 0;
    unsigned count;

    do {
        classes |= xns_load(kick) ? xns_exchange(kick, 0) : 0;
        if (!uct_xns_slots_trylock(responder->slots)) {
            return;
        }

        count = uct_xns_responder_serve_classes(responder, classes);
        uct_xns_slots_unlock(responder->slots);
        if (count > 0) {
            last_ns = xns_time_ns();
        }
    } while ((xns_time_ns() - last_ns < UCT_XNS_LINGER_NS) &&
             !xns_load(&responder->stopping));
}

static void *uct_xns_responder_main(void *arg)
{
    static const struct timespec soon  = {.tv_nsec = 1000000},
                                 later = {.tv_sec = 1};
    uct_xns_responder_t *responder     = arg;
    const struct timespec *timeout     = NULL;
    bool is_due;

    prctl(PR_SET_NAME, "xns-responder");
    xns_store(&responder->running, true);
    while (!__atomic_load_n(&responder->stopping, __ATOMIC_SEQ_CST)) {
        is_due = (syscall(SYS_futex,
                          &responder->slots->segment->shm->header.kick,
                          FUTEX_WAIT, 0, timeout, NULL, 0) < 0) &&
                 (errno == ETIMEDOUT);
        uct_xns_responder_linger(responder);

        /* A new sender kicks only once, and a dead one not at all. */
        timeout = &soon;
        if (uct_xns_slots_trylock(responder->slots)) {
            timeout =
                    uct_xns_responder_sweep(responder, is_due) ? &later : NULL;
            uct_xns_slots_unlock(responder->slots);
        }
    }

    return NULL;
}

int uct_xns_responder_start(uct_xns_responder_t *responder,
                            uct_xns_regions_t *regions, uct_xns_peers_t *peers,
                            xns_error_t *error)
{
    /* Before glibc 2.34 it is in libpthread, which UCX has loaded. */
    __typeof__(pthread_create) *create = uct_host_symbol("pthread_create");
    sigset_t all, previous;
    int ret;

    responder->regions = regions;
    responder->slots   = peers->slots;
    responder->peers   = peers;

    /* The program's signals are not for this thread. */
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigprocmask(SIG_SETMASK, &all, &previous);
    ret = create(&responder->thread, NULL, uct_xns_responder_main, responder);
    sigprocmask(SIG_SETMASK, &previous, NULL);

    /* A thread's start may allocate, and not every malloc() survives a fork. */
    while ((ret == 0) && !xns_load(&responder->running)) {
        sched_yield();
    }

    return (ret == 0) ? 0
                      : xns_error_set(error, ret, "cannot start a thread: %s",
                                      strerror(ret));
}

void uct_xns_responder_stop(uct_xns_responder_t *responder)
{
    __typeof__(pthread_join) *join = uct_host_symbol("pthread_join");
    uint32_t *kick = &responder->slots->segment->shm->header.kick;

    /* A forked child has no such thread. */
    if (!xns_file_is_inherited(&responder->slots->segment->file)) {
        __atomic_store_n(&responder->stopping, true, __ATOMIC_SEQ_CST);
        __atomic_fetch_or(kick, 1, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, kick, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
        join(responder->thread, NULL);
    }
}
