/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Memory as link.pml's CPUs see it. A store reaches all other CPUs at once,
 * and does so in the end. No load is put off past a later store.
 *
 * x86-64:  stores leave a CPU's buffer in order, and loads read memory.
 * AARCH64: stores to different addresses leave in any order, but a release
 *          waits for all before it. Loads read the CPU's view, which lags.
 *
 * The includer defines CPUS and ADDRESSES, and for the views:
 *   LOADS(cpu, address)    whether the CPU's view has it; not for CPUs above 2
 *   ACQUIRES(address)      whether it is loaded with acquire
 *   IS_REFRESHED(address)  whether a view may catch up with it alone
 * A CPU must not load what is in its own buffer.
 */

#define RELAXED 0
#define RELEASE 1
#define ACQUIRE 2
#define SEQ_CST (RELEASE | ACQUIRE)

#define DEPTH 6 /* Never reached: store() checks */

typedef Store { unsigned to : 5; unsigned value : 2; bit is_release };
typedef Buffer { Store at[DEPTH]; byte length };

byte memory[ADDRESSES];
Buffer buffer[CPUS];
hidden byte i;

#define IS_DRAINED(cpu) (buffer[cpu].length == 0)

/* Whether one of the first n stores in the buffer is to this address */
#define IS_AT(cpu, k, n, address) (k < n && buffer[cpu].at[k].to == address)
#define IS_AMONG(cpu, n, address) \
    (IS_AT(cpu, 0, n, address) || IS_AT(cpu, 1, n, address) || \
     IS_AT(cpu, 2, n, address) || IS_AT(cpu, 3, n, address) || \
     IS_AT(cpu, 4, n, address))
#define IS_BUFFERED(cpu, address) IS_AMONG(cpu, buffer[cpu].length, address)

#ifdef AARCH64

byte view[CPUS * ADDRESSES];

#define LOAD(cpu, address) view[(cpu) * ADDRESSES + address]
#define HAS(order, part)   ((order) & part)
#define MAY_OVERTAKE(cpu, k) \
    (!buffer[cpu].at[k].is_release && !IS_AMONG(cpu, k, buffer[cpu].at[k].to))

/* What a CPU does not load stays 0, which saves states. */
inline catch_up(who)
{
    for (i : 0 .. ADDRESSES - 1) {
        LOAD(who, i) = (LOADS(who, i) -> memory[i] : 0)
    };
    skip
}

/* An acquire may be stale too, but no later load is staler. */
#define REFRESH(cpu) \
    d_step { \
        LOAD(cpu, address) != memory[address] && LOADS(cpu, address) && \
        IS_REFRESHED(address); \
        if \
        :: ACQUIRES(address) -> catch_up(cpu) \
        :: else -> LOAD(cpu, address) = memory[address] \
        fi \
    }

/* These must be the first processes, to be numbered from 0. */
active [ADDRESSES] proctype refresh()
{
    byte address = _pid;

end:
    do
    :: REFRESH(0)
    :: REFRESH(1)
    :: REFRESH(2)
    od
}

#else

#define LOAD(cpu, address)   memory[address]
#define HAS(order, part)     true
#define MAY_OVERTAKE(cpu, k) false
#define catch_up(cpu)        skip

#endif

inline store(who, where, what, order)
{
    d_step {
        i = buffer[who].length;
        buffer[who].at[i].to = where;
        buffer[who].at[i].value = what;
        buffer[who].at[i].is_release = HAS(order, RELEASE);
        buffer[who].length++;
        assert(buffer[who].length < DEPTH && what < 4)
    }
}

/* A read-modify-write: the statement works on memory itself. */
#define RMW(cpu, order, statement) \
    d_step { \
        !HAS(order, RELEASE) || IS_DRAINED(cpu); \
        statement; \
        if \
        :: HAS(order, ACQUIRE) -> catch_up(cpu) \
        :: else \
        fi \
    }

#define FENCE(cpu) d_step { IS_DRAINED(cpu); catch_up(cpu) }

inline commit(k)
{
    memory[buffer[cpu].at[k].to] = buffer[cpu].at[k].value;
    for (i : k .. DEPTH - 2) {
        buffer[cpu].at[i].to = buffer[cpu].at[i + 1].to;
        buffer[cpu].at[i].value = buffer[cpu].at[i + 1].value;
        buffer[cpu].at[i].is_release = buffer[cpu].at[i + 1].is_release
    };
    buffer[cpu].length--
}

#define OVERTAKE(k) \
    d_step { k < buffer[cpu].length && MAY_OVERTAKE(cpu, k); commit(k) }

active [CPUS] proctype drain()
{
    byte cpu = _pid % CPUS;

end:
    do
    :: d_step { !IS_DRAINED(cpu); commit(0) }
#ifdef AARCH64
    :: OVERTAKE(1)
    :: OVERTAKE(2)
    :: OVERTAKE(3)
    :: OVERTAKE(4)
#endif
    od
}
