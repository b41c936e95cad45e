/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ring (wire/ring.h), the doorbell and the wake-up (wire/bell.h), the
 * sender's deferred fence (link/tx_link.c), hot, cooling and cold links (rx.c)
 * and the watch over cooling links (responder.c), on the CPUs of memory.pml.
 *
 * No message is torn or repeated, and when nothing can move any more, every
 * message whose send has returned has been delivered. Sender 0 may die at any
 * step, and may settle between any two sends, or never. Only its link warms.
 *
 * Each WITHOUT_x takes out one precaution, and must lead to an error.
 */

/* The size of the search */
#ifndef SENDERS
#define SENDERS 1 /* Or 2. The second sends one message. */
#endif
#ifndef MESSAGES
#define MESSAGES 2 /* Of sender 0 */
#endif
#ifndef SLEEPS
#define SLEEPS 1 /* How often the receiver may arm */
#endif
#define SLOTS 2 /* Of a ring */

/* Sender s runs on CPU s. The threads that progress the worker share a lock,
 * and so count as one CPU. */
#define LAST      (SENDERS - 1)
#define RECEIVER  SENDERS
#define RESPONDER (SENDERS + 1)
#define CPUS      (SENDERS + 2)

/* Shared memory, by address */
#define PAYLOAD(s, n) (s * SLOTS + (n) % SLOTS)
#define STAMP(s, n)   (SENDERS * SLOTS + PAYLOAD(s, n))
#define CREDIT(s)     (2 * SENDERS * SLOTS + s)
#define POLLED(s)     (CREDIT(s) + SENDERS)
#define UNFENCED(s)   (POLLED(s) + SENDERS)
#define BELL(s)       (UNFENCED(s) + SENDERS)
#define ARMED         BELL(SENDERS)
#define ADDRESSES     (ARMED + 1)

/*
 * The loads that may be stale. The others read memory, to save states, and each
 * says why that hides nothing.
 */
#define LOADS(cpu, a) \
    (cpu == RECEIVER -> \
     (a < CREDIT(0) || a == UNFENCED(0) && state[0] == COOLING || \
      a >= BELL(0) && a < ARMED) : \
     (cpu == 0 && a == POLLED(0) && !ended[0]))

/* Payloads are left as stale as they may be, and checked in memory as well. */
#define IS_REFRESHED(a) (a >= STAMP(0, 0))

#ifdef WITHOUT_STAMP_ACQUIRE
#define ACQUIRES(a) (a == UNFENCED(0))
#else
#define ACQUIRES(a) (a == UNFENCED(0) || a >= STAMP(0, 0) && a < CREDIT(0))
#endif

#ifdef WITHOUT_STAMP_RELEASE
#define STAMP_ORDER RELAXED
#else
#define STAMP_ORDER RELEASE
#endif

#ifdef WITHOUT_RING_RELEASE
#define RING_ORDER ACQUIRE
#else
#define RING_ORDER SEQ_CST
#endif

#ifdef WITHOUT_TAKE_ACQUIRE
#define TAKE_ORDER RELEASE
#else
#define TAKE_ORDER SEQ_CST
#endif

/* The kernel's */
bit fifo, watch_is_asked;

/* The receiver's own */
#define COLD    0
#define HOT     1
#define COOLING 2
byte state[SENDERS], tail[SENDERS];
bit backlog[SENDERS];

/* What the senders may count on */
byte sent[SENDERS];
bit has_begun, ended[SENDERS];

#include "memory.pml"

#define HAS_RECORD(s) (LOAD(RECEIVER, STAMP(s, tail[s])) == tail[s] + 1)
#define HAS_RUNG(s)   LOAD(RECEIVER, BELL(s))
#define IS_WAITING(s) (backlog[s] || state[s] != COLD && HAS_RECORD(s))
#define HAS_WORK(s)   (HAS_RUNG(s) || IS_WAITING(s))

#define MAY_DIE(cpu) \
    if \
    :: cpu == 0 -> goto finish \
    :: skip \
    fi

/* wire/bell.h */

inline wake(cpu, armed)
{
    if
    :: atomic { armed != 0 -> sleep = armed };
       atomic { fifo = 1; MAY_DIE(cpu) };
       d_step {
#ifdef WITHOUT_SLEEP_NUMBER
           memory[ARMED] = 0;
#else
           memory[ARMED] = (memory[ARMED] == sleep -> 0 : memory[ARMED]);
#endif
           sleep = 0
       }
    :: armed == 0
    fi
}

inline alert(cpu, link)
{
    atomic {
#ifdef WITHOUT_BELL_FENCE
        store(cpu, BELL(link), 1, RELEASE);
#else
        RMW(cpu, RING_ORDER, memory[BELL(link)] = 1);
#endif
        MAY_DIE(cpu)
    };
    wake(cpu, memory[ARMED]) /* seq_cst, so not stale */
}

inline take(s)
{
    backlog[s] = backlog[s] || memory[BELL(s)] && state[s] == COLD;
    memory[BELL(s)] = 0;
    LOAD(RECEIVER, BELL(s)) = 0
}

inline take_bell()
{
    if
    :: HAS_RUNG(0) || HAS_RUNG(LAST) ->
       RMW(RECEIVER, TAKE_ORDER, take(0); take(LAST))
    :: else
    fi
}

/* link/tx_link.c */

inline notify()
{
    if
    :: !LOAD(s, POLLED(s)) -> alert(s, s)
    :: LOAD(s, POLLED(s)) && unsettled
    :: atomic {
           LOAD(s, POLLED(s)) && !unsettled ->
           unsettled = 1;
           store(s, UNFENCED(s), 1, RELAXED);
           MAY_DIE(s)
       };
#ifndef WITHOUT_UNFENCED_FENCE
       FENCE(s);
#endif
#ifndef WITHOUT_SECOND_LOOK
       if
       :: !LOAD(s, POLLED(s)) -> alert(s, s)
       :: else
       fi
#endif
    fi
}

inline settle()
{
#ifndef WITHOUT_SETTLE_FENCE
    FENCE(s);
#endif
#ifndef WITHOUT_SETTLE_ALERT
    if
    :: !LOAD(s, POLLED(s)) ->
       if
       :: memory[CREDIT(s)] == head
       :: alert(s, s) /* A stale credit may differ from the head. */
       fi
    :: else
    fi;
#endif
    atomic { MAY_DIE(s); unsettled = 0; store(s, UNFENCED(s), 0, RELEASE) }
}

active [SENDERS] proctype sender()
{
    byte s = _pid % SENDERS, head, sleep;
    bit unsettled;

    has_begun;
    do
    :: atomic {
           head < (s == 0 -> MESSAGES : 1) &&
           head - memory[CREDIT(s)] < SLOTS -> /* If stale, it only delays. */
           store(s, PAYLOAD(s, head), head + 1, RELAXED);
           MAY_DIE(s);
           store(s, STAMP(s, head), head + 1, STAMP_ORDER);
           head++;
           MAY_DIE(s)
       };
       notify();
       sent[s] = head
    :: unsettled -> settle()
    :: s == 0 || head == 1 -> break /* Settled or not */
    od;
finish:
    atomic {
        ended[s] = 1;
        d_step { head = 0; sleep = 0; unsettled = 0; catch_up(s) }
    }
}

/* rx.c */

inline look(s)
{
    backlog[s] = backlog[s] && HAS_RECORD(s)
}

inline warm(s)
{
#ifndef WITHOUT_WARM_WAKE
    /* Only this CPU sets it, so a stale value would only wake once more. */
    !IS_BUFFERED(RECEIVER, ARMED);
    wake(RECEIVER, memory[ARMED]);
#endif
    atomic {
        store(RECEIVER, POLLED(s), 1, RELAXED);
        state[s] = HOT;
        backlog[s] = 0
    }
}

inline visit(s)
{
    if
    :: (state[s] != COLD || backlog[s]) && HAS_RECORD(s) ->
       atomic {
           assert(LOAD(RECEIVER, PAYLOAD(s, tail[s])) == tail[s] + 1 &&
                  memory[PAYLOAD(s, tail[s])] == tail[s] + 1);
           tail[s]++;
           store(RECEIVER, CREDIT(s), tail[s], RELEASE)
       };
       if
       :: s == 0 && state[s] == COLD -> warm(s)
       :: look(s)
       fi
    :: atomic { else -> backlog[s] = 0 }
    fi
}

inline progress()
{
    take_bell();
#if SENDERS > 1
    visit(1);
#endif
    visit(0)
}

#ifdef WITHOUT_COOLING
#define MAY_TURN_COLD (state[0] == COOLING)
#else
#define MAY_TURN_COLD (state[0] == COOLING && !LOAD(RECEIVER, UNFENCED(0)))
#endif

inline turn_cold()
{
#ifndef WITHOUT_LAST_LOOK
    backlog[0] = 1;
#endif
    state[0] = COLD
}

/* A tick, and the start of arm */
inline cool()
{
    if
    :: atomic {
           state[0] == HOT ->
           store(RECEIVER, POLLED(0), 0, RELEASE);
           state[0] = COOLING
       };
#ifndef WITHOUT_COOL_FENCE
       FENCE(RECEIVER)
#endif
    :: else
    fi;
    if
    :: atomic { MAY_TURN_COLD -> turn_cold() }
    :: else
    fi
}

active proctype receiver()
{
    byte sleeps, sleep;
    bit may_sleep;

    /* Hot from the start, which saves a message. It may cool at once. */
    d_step {
        state[0] = HOT;
        memory[POLLED(0)] = 1;
        catch_up(0);
        has_begun = 1
    };

    /* Between arm and sleep, another thread may progress the worker. */
    do
    :: HAS_WORK(0) || HAS_WORK(LAST) -> progress()
    :: state[0] == HOT || MAY_TURN_COLD -> cool()
    :: atomic { may_sleep -> may_sleep = 0 };
end_sleeping:
       fifo
    :: !may_sleep -> /* It may poll for good, and never tick. */
end_polling:
       HAS_WORK(0) || HAS_WORK(LAST)
    :: !may_sleep && sleeps < SLEEPS ->
       cool();
       atomic { fifo = 0; sleeps++; store(RECEIVER, ARMED, sleeps, RELAXED) };
#ifndef WITHOUT_ARM_FENCE
       FENCE(RECEIVER);
#endif
       take_bell();
#if SENDERS > 1
       look(1);
#endif
       look(0);
       if
#ifdef WITHOUT_COOLING_LOOK
       :: backlog[0] || backlog[LAST]
#else
       :: IS_WAITING(0) || IS_WAITING(LAST)
#endif
       :: else ->
#ifndef WITHOUT_WATCH
          if
          :: state[0] == COOLING -> RMW(RECEIVER, RELEASE, watch_is_asked = 1)
          :: else
          fi;
#endif
          may_sleep = 1
       fi
    od;
finish:
}

/* responder.c */

#define RECORD_STANDS \
    (memory[STAMP(0, memory[CREDIT(0)])] == memory[CREDIT(0)] + 1)

/* An alert that would change nothing is left out, or nothing would rest. */
#define WOULD_ALERT \
    (!memory[BELL(0)] && !IS_BUFFERED(RESPONDER, BELL(0)) || memory[ARMED])

/*
 * The watch sees all that came before its start. So a stale load is like a
 * timely one that it is slow to act on, and any record may lead to an alert.
 */
active proctype responder()
{
    byte sleep;

end_idle:
    do
    :: atomic { watch_is_asked -> watch_is_asked = 0 };
end_watching:
       do
       :: memory[POLLED(0)] || !memory[UNFENCED(0)] -> break
       :: RECORD_STANDS && WOULD_ALERT -> alert(RESPONDER, 0)
       od
    od;
finish:
}

active proctype at_rest()
{
    timeout;
    assert(ended[0] && tail[0] >= sent[0] &&
           ended[LAST] && tail[LAST] >= sent[LAST])
}
