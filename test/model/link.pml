/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The ring (ring.h), the doorbell and the wake-up (bell.h), hot and cold links
 * (rx.c) and the sender's deferred fence (conn.c), on CPUs that buffer stores.
 *
 * No message is torn or repeated, and when nothing can move any more, all that
 * was flushed has been delivered. Sender 0 may die at any step.
 *
 * Each WITHOUT_x takes out one precaution, and must lead to an error.
 * NEVER_SETTLES has senders that never flush, and a receiver that outwaits
 * their store buffers instead.
 */

#define SENDERS  2
#define RECEIVER SENDERS
#define SLOTS    2 /* Of a ring */
#define MESSAGES(s) (s == 0 -> 3 : 1)

/* How often the receiver may arm: the search must end in seconds. */
#ifdef NEVER_SETTLES
#define SLEEPS 1
#else
#define SLEEPS 2
#endif

/* Shared memory, by address */
#define PAYLOAD(s, n) (s * SLOTS + n % SLOTS)
#define STAMP(s, n)   (SENDERS * SLOTS + PAYLOAD(s, n))
#define CREDIT(s)     (2 * SENDERS * SLOTS + s)
#define POLLED(s)     (CREDIT(s) + SENDERS)
#define BELL(s)       (POLLED(s) + SENDERS)
#define ARMED         BELL(SENDERS)

byte memory[ARMED + 1];
bit fifo;

/* Nobody loads what may be in its own buffer, so loads go straight to memory. */
chan buffer[SENDERS + 1] = [3] of { byte, byte };
#define STORE(cpu, address, value) buffer[cpu]!address, value
#define FENCE(cpu)                 empty(buffer[cpu])

/* The receiver's own */
byte tail[SENDERS];
bit hot[SENDERS], backlog[SENDERS];
#define HAS_RECORD(s) (memory[STAMP(s, tail[s])] == tail[s] + 1)
#define HAS_WORK(s)   (backlog[s] || memory[BELL(s)] || hot[s] && HAS_RECORD(s))

/* What the senders may count on */
byte flushed[SENDERS];
bit ended[SENDERS];

active [SENDERS + 1] proctype drain()
{
    byte address, value;

end:
    do
    :: atomic {
           buffer[_pid]?address, value;
           memory[address] = value;
           address = 0;
           value = 0
       }
    od
}

#define MAY_DIE \
    if \
    :: s == 0 -> goto finish \
    :: skip \
    fi

inline wake(sleep)
{
    sleep = memory[ARMED];
    if
    :: sleep != 0 ->
       fifo = 1;
       if
       :: _pid == SENDERS + 1 -> goto finish
       :: skip
       fi;
       atomic {
#ifdef WITHOUT_SLEEP_NUMBER
           memory[ARMED] = 0;
#else
           memory[ARMED] = (memory[ARMED] == sleep -> 0 : memory[ARMED]);
#endif
           sleep = 0
       }
    :: else
    fi
}

inline alert()
{
#ifdef WITHOUT_BELL_FENCE
    STORE(s, BELL(s), 1);
#else
    atomic { FENCE(s); memory[BELL(s)] = 1 };
#endif
    MAY_DIE;
    wake(sleep)
}

inline settle()
{
#ifndef NEVER_SETTLES
    if
    :: unsettled ->
       unsettled = 0;
#ifndef WITHOUT_SETTLE_FENCE
       FENCE(s);
#endif
       if
       :: !memory[POLLED(s)] ->
          if
          :: memory[CREDIT(s)] != head -> alert()
          :: else
          fi
       :: else
       fi
    :: else
    fi;
#endif
    flushed[s] = head
}

active [SENDERS] proctype sender()
{
    byte s = _pid - SENDERS - 1, head, sleep;
    bit unsettled;

    do
    :: head == MESSAGES(s) -> break
    :: head < MESSAGES(s) ->
       if
       :: head - memory[CREDIT(s)] < SLOTS
       :: settle(); head - memory[CREDIT(s)] < SLOTS
       fi;
#ifdef WITHOUT_RELEASE
       STORE(s, STAMP(s, head), head + 1);
       STORE(s, PAYLOAD(s, head), head + 1);
#else
       STORE(s, PAYLOAD(s, head), head + 1);
       MAY_DIE;
       STORE(s, STAMP(s, head), head + 1);
#endif
       head++;
       MAY_DIE;
       if
       :: memory[POLLED(s)] -> unsettled = 1
       :: else -> alert()
       fi
    od;
    settle();
finish:
    atomic { ended[s] = 1; head = 0; sleep = 0; unsettled = 0 }
}

inline deliver(s)
{
    atomic { assert(memory[PAYLOAD(s, tail[s])] == tail[s] + 1); tail[s]++ };
    STORE(RECEIVER, CREDIT(s), tail[s])
}

inline take_bell()
{
    if
    :: memory[BELL(0)] || memory[BELL(1)] ->
       atomic {
           FENCE(RECEIVER);
           backlog[0] = backlog[0] | memory[BELL(0)];
           backlog[1] = backlog[1] | memory[BELL(1)];
           memory[BELL(0)] = 0;
           memory[BELL(1)] = 0
       }
    :: else
    fi
}

inline look(s)
{
    backlog[s] = backlog[s] && !hot[s] && HAS_RECORD(s)
}

inline visit(s)
{
    if
    :: (hot[s] || backlog[s]) && HAS_RECORD(s) ->
       deliver(s);
       if
       :: s == 0 && !hot[s] ->
          wake(sleep);
          atomic { STORE(RECEIVER, POLLED(s), 1); hot[s] = 1 }
       :: skip
       fi
    :: else
    fi;
    look(s)
}

inline progress()
{
    take_bell();
    visit(0);
    visit(1)
}

inline cool()
{
    if
    :: hot[0] ->
       atomic { STORE(RECEIVER, POLLED(0), 0); hot[0] = 0; backlog[0] = 1 };
#ifndef WITHOUT_COOL_FENCE
       FENCE(RECEIVER);
#endif
#if defined(NEVER_SETTLES) && !defined(WITHOUT_OUTWAITING)
       FENCE(0);
#endif
    :: else
    fi
}

active proctype receiver()
{
    byte sleeps, sleep;

    do
    :: skip -> end_polling: HAS_WORK(0) || HAS_WORK(1); progress()
    :: hot[0] -> cool()
    :: sleeps < SLEEPS ->
       cool();
       atomic { fifo = 0; sleeps++ };
       STORE(RECEIVER, ARMED, sleeps);
#ifndef WITHOUT_ARM_FENCE
       FENCE(RECEIVER);
#endif
       take_bell();
       look(0);
       look(1);
       if
       :: backlog[0] || backlog[1]
       :: else ->
          /* Another thread may progress the worker while this one sleeps. */
          do
          :: HAS_WORK(0) || HAS_WORK(1) -> progress()
          :: !backlog[0] && !backlog[1] -> break
          od;
end_sleeping:
          fifo
       fi
    od;
finish:
}

active proctype at_rest()
{
    timeout;
    assert(ended[0] && tail[0] >= flushed[0] && ended[1] && tail[1] == 1)
}
