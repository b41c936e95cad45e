/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "responder.h"
#include "wire/ring.h"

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

/* To serve, neither side waits for this lock: it is tried again soon enough. */
static bool uct_xns_responder_trylock(uct_xns_responder_t *responder)
{
    return !__atomic_test_and_set(&responder->locked, __ATOMIC_ACQUIRE);
}

static void uct_xns_responder_unlock(uct_xns_responder_t *responder)
{
    __atomic_clear(&responder->locked, __ATOMIC_RELEASE);
}

unsigned uct_xns_responder_serve(uct_xns_responder_t *responder, unsigned slot)
{
    unsigned count;

    if (!uct_xns_responder_trylock(responder)) {
        /* If we have taken the thread's core, let it finish. */
        sched_yield();
        return 0;
    }

    count = uct_xns_target_serve(&responder->clients[slot], responder->md,
                                 responder->peers, slot, false);
    uct_xns_responder_unlock(responder);
    return count;
}

uct_xns_link_t *uct_xns_responder_adopt(uct_xns_responder_t *responder,
                                        unsigned slot)
{
    uct_xns_link_t *link;

    while (!uct_xns_responder_trylock(responder)) {
        sched_yield();
    }

    link                     = uct_xns_segment_link(responder->segment, slot);
    responder->adopted[slot] = link != NULL;
    uct_xns_responder_unlock(responder);
    return link;
}

static bool uct_xns_responder_free_locked(uct_xns_responder_t *responder,
                                          unsigned slot)
{
    if (!uct_xns_segment_free_link(responder->segment, slot)) {
        return false;
    }

    responder->clients[slot] = (uct_xns_client_t){0};
    responder->adopted[slot] = false;
    responder->greeted[slot] = false;
    return true;
}

bool uct_xns_responder_free_link(uct_xns_responder_t *responder, unsigned slot)
{
    bool freed;

    if (!uct_xns_responder_trylock(responder)) {
        return false;
    }

    freed = uct_xns_responder_free_locked(responder, slot);
    uct_xns_responder_unlock(responder);
    return freed;
}

/* Whether a slot holds a link that progress has not come to see */
static bool uct_xns_responder_is_stray(uct_xns_responder_t *responder,
                                       unsigned slot)
{
    return !responder->adopted[slot] &&
           (uct_xns_segment_link(responder->segment, slot) != NULL);
}

static void uct_xns_responder_greet(uct_xns_responder_t *responder,
                                    unsigned slot)
{
    const uct_xns_header_t *header = &responder->segment->shm->header;

    if (!responder->adopted[slot] && !responder->greeted[slot]) {
        responder->greeted[slot] = true;
        uct_xns_peers_greet(responder->peers, xns_load(&header->senders[slot]));
    }
}

static bool uct_xns_responder_free_stray(uct_xns_responder_t *responder,
                                         unsigned slot)
{
    uct_xns_ring_reader_t ring = {&responder->segment->shm->links[slot], 0};
    uct_xns_record_t record;

    return !uct_xns_segment_sender_is_alive(responder->segment, slot) &&
           (uct_xns_ring_peek(&ring, &record) == NULL) &&
           !uct_xns_client_waits(&responder->clients[slot], ring.link) &&
           uct_xns_responder_free_locked(responder, slot);
}

/* Clients may come and go while the worker sleeps or computes. Returns whether
 * there were any. */
static bool uct_xns_responder_sweep(uct_xns_responder_t *responder, bool is_due)
{
    unsigned strays = 0;

    for (unsigned slot = 0; slot < UCT_XNS_MAX_LINKS; ++slot) {
        if (uct_xns_responder_is_stray(responder, slot)) {
            uct_xns_responder_greet(responder, slot);
            ++strays;
        }
    }

    responder->strays = xns_min(responder->strays, strays);
    if (is_due || (strays >= responder->strays + UCT_XNS_FEW_LINKS)) {
        responder->strays = 0;
        for (unsigned slot = 0; slot < UCT_XNS_MAX_LINKS; ++slot) {
            responder->strays += uct_xns_responder_is_stray(responder, slot) &&
                                 !uct_xns_responder_free_stray(responder, slot);
        }

        uct_xns_peers_dismiss(responder->peers);
    }

    return strays > 0;
}

static unsigned uct_xns_responder_serve_classes(uct_xns_responder_t *responder,
                                                uint32_t classes)
{
    unsigned count = 0;

    for (; classes != 0; classes &= classes - 1) {
        for (unsigned slot = __builtin_ctz(classes); slot < UCT_XNS_MAX_LINKS;
             slot += UCT_XNS_KICK_CLASSES) {
            if (uct_xns_segment_link(responder->segment, slot) != NULL) {
                uct_xns_responder_greet(responder, slot);
                count += uct_xns_target_serve(&responder->clients[slot],
                                              responder->md, responder->peers,
                                              slot, true);
            }
        }
    }

    return count;
}

/* If progress has the lock we go back to sleep; an initiator kicks again. */
static void uct_xns_responder_linger(uct_xns_responder_t *responder)
{
    uint32_t *kick   = &responder->segment->shm->header.kick;
    uint64_t last_ns = xns_time_ns();
    uint32_t classes = 0;
    unsigned count;

    do {
        classes |= xns_load(kick) ? xns_exchange(kick, 0) : 0;
        if (!uct_xns_responder_trylock(responder)) {
            return;
        }

        count = uct_xns_responder_serve_classes(responder, classes);
        uct_xns_responder_unlock(responder);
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
        is_due = (syscall(SYS_futex, &responder->segment->shm->header.kick,
                          FUTEX_WAIT, 0, timeout, NULL, 0) < 0) &&
                 (errno == ETIMEDOUT);
        uct_xns_responder_linger(responder);

        /* A new sender kicks only once, and a dead one not at all. */
        timeout = &soon;
        if (uct_xns_responder_trylock(responder)) {
            timeout =
                    uct_xns_responder_sweep(responder, is_due) ? &later : NULL;
            uct_xns_responder_unlock(responder);
        }
    }

    return NULL;
}

int uct_xns_responder_start(uct_xns_responder_t *responder, uct_xns_md_t *md,
                            uct_xns_peers_t *peers, xns_error_t *error)
{
    /* Before glibc 2.34 it is in libpthread, which UCX has loaded. */
    __typeof__(pthread_create) *create = uct_host_symbol("pthread_create");
    sigset_t all, previous;
    int ret;

    responder->md      = md;
    responder->segment = peers->segment;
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
    uint32_t *kick                 = &responder->segment->shm->header.kick;

    /* A forked child has no such thread. */
    if (!xns_file_is_inherited(&responder->segment->file)) {
        __atomic_store_n(&responder->stopping, true, __ATOMIC_SEQ_CST);
        __atomic_fetch_or(kick, 1, __ATOMIC_SEQ_CST);
        syscall(SYS_futex, kick, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
        join(responder->thread, NULL);
    }
}
