/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * pressure messages
 * pressure create|allocate PART...
 *
 * Bursts between two ranks, of which one makes no MPI call for a while. The
 * parts that use a window are named in check_part().
 */

#include "pressure.h"

#include <mpi.h>
#include <stddef.h>

#define ORIGIN 0
#define TARGET 1

#define ATOMICS   300
#define ROW_COUNT 300

typedef struct {
    int64_t counter;
    int64_t row[ROW_COUNT];
    uint8_t burst[BURST_SIZE];
} exposed_t;

static int rank, serial;
static uint8_t outbox[BURST_SIZE], inbox[BURST_SIZE];
static MPI_Request sends[PIECES], receives[PIECES];
static MPI_Win window;
static exposed_t *mine;

static void meet_and_stall(int who)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == who) {
        stall();
    }
}

static void wait_for(MPI_Request *requests)
{
    for (int i = 0; i < PIECES; ++i) {
        /* NOLINTNEXTLINE(*MPI-Checker): it loses count of so many */
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
}

/* All but the last have one tag, so that only their order tells them apart. */
static void send_burst(void)
{
    for (int i = 0; i < PIECES; ++i) {
        MPI_Isend(outbox + piece_offset(i), piece_length(i), MPI_BYTE, !rank,
                  i == PIECES - 1, MPI_COMM_WORLD, &sends[i]);
    }
}

static void receive_burst(const char *what)
{
    for (int i = 0; i < PIECES; ++i) {
        MPI_Irecv(inbox + piece_offset(i), piece_length(i), MPI_BYTE, !rank,
                  i == PIECES - 1, MPI_COMM_WORLD, &receives[i]);
    }

    wait_for(receives);
    burst_check(what, inbox, serial);
}

static void prepare_boxes(void)
{
    burst_fill(outbox, ++serial);
    burst_clear(inbox);
}

static void check_messages(void)
{
    prepare_boxes();
    meet_and_stall(TARGET);
    if (rank == ORIGIN) {
        send_burst();
        wait_for(sends);
    } else {
        receive_burst("a message to a stalled receiver");
    }

    /* All are announced first, so that the receiver's gets pile up. */
    prepare_boxes();
    if (rank == ORIGIN) {
        send_burst();
        meet_and_stall(ORIGIN);
        wait_for(sends);
    } else {
        MPI_Probe(ORIGIN, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        meet_and_stall(ORIGIN);
        receive_burst("a message from a stalled sender");
    }

    /* Each handler's answer then finds the ring full. */
    prepare_boxes();
    meet_and_stall(TARGET);
    send_burst();
    receive_burst("a message that crossed others");
    wait_for(sends);
}

/* The lock comes before the stall, since some MPIs ask the target for it. */
static void begin_epoch(void)
{
    if (rank == TARGET) {
        MPI_Win_unlock(TARGET, window);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == ORIGIN) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
        MPI_Win_flush(TARGET, window);
    }

    meet_and_stall(TARGET);
}

/* Between epochs the target holds the lock, and may touch its window. */
static void end_epoch(void)
{
    if (rank == ORIGIN) {
        MPI_Win_unlock(TARGET, window);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == TARGET) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
    }
}

static void put_burst(void)
{
    for (int i = 0; i < PIECES; ++i) {
        MPI_Put(outbox + piece_offset(i), piece_length(i), MPI_BYTE, TARGET,
                offsetof(exposed_t, burst) + piece_offset(i), piece_length(i),
                MPI_BYTE, window);
    }
}

static void get_burst(void)
{
    for (int i = 0; i < PIECES; ++i) {
        MPI_Get(inbox + piece_offset(i), piece_length(i), MPI_BYTE, TARGET,
                offsetof(exposed_t, burst) + piece_offset(i), piece_length(i),
                MPI_BYTE, window);
    }
}

/* The target looks as soon as a message tells it of the flush. */
static void check_puts(void)
{
    ++serial;
    if (rank == ORIGIN) {
        burst_fill(outbox, serial);
    } else {
        burst_clear(mine->burst);
    }

    begin_epoch();
    if (rank == ORIGIN) {
        put_burst();
        MPI_Win_flush(TARGET, window);
        MPI_Send(NULL, 0, MPI_BYTE, TARGET, 0, MPI_COMM_WORLD);
    } else {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, MPI_MODE_NOCHECK, window);
        MPI_Recv(NULL, 0, MPI_BYTE, ORIGIN, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        MPI_Win_sync(window);
        burst_check("a flushed put", mine->burst, serial);
        MPI_Win_unlock(TARGET, window);
    }
    end_epoch();
}

static void check_fence(void)
{
    ++serial;
    if (rank == ORIGIN) {
        burst_fill(outbox, serial);
    } else {
        burst_clear(mine->burst);
        MPI_Win_unlock(TARGET, window);
    }

    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    meet_and_stall(TARGET);
    if (rank == ORIGIN) {
        put_burst();
    }

    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (rank == TARGET) {
        burst_check("a put before a fence", mine->burst, serial);
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
    }
}

static void begin_gets(void)
{
    ++serial;
    if (rank == ORIGIN) {
        burst_clear(inbox);
    } else {
        burst_fill(mine->burst, serial);
    }

    begin_epoch();
}

static void check_gets(void)
{
    begin_gets();
    if (rank == ORIGIN) {
        get_burst();
        MPI_Win_flush_local(TARGET, window);
        burst_check("a get", inbox, serial);
    }
    end_epoch();
}

/* A put that is done in the call must not hide a get that is not. */
static void check_get_then_put(void)
{
    int64_t zero = 0;

    begin_gets();
    if (rank == ORIGIN) {
        for (int i = 0; i < (int)COUNT_OF(piece_lengths); ++i) {
            MPI_Get(inbox + piece_offset(i), piece_length(i), MPI_BYTE, TARGET,
                    offsetof(exposed_t, burst) + piece_offset(i),
                    piece_length(i), MPI_BYTE, window);
            MPI_Put(&zero, 1, MPI_INT64_T, TARGET, offsetof(exposed_t, counter),
                    1, MPI_INT64_T, window);
            MPI_Win_flush_local(TARGET, window);
            guard_check("a get before a put", inbox + piece_offset(i),
                        piece_length(i), pattern_seed(0, serial, i));
            MPI_Win_flush(TARGET, window);
        }
    }
    end_epoch();
}

/* Each request completes by itself, with no flush. */
static void check_requests(void)
{
    begin_gets();
    if (rank == ORIGIN) {
        for (int i = 0; i < PIECES; ++i) {
            MPI_Rget(inbox + piece_offset(i), piece_length(i), MPI_BYTE, TARGET,
                     offsetof(exposed_t, burst) + piece_offset(i),
                     piece_length(i), MPI_BYTE, window, &receives[i]);
        }

        wait_for(receives);
        burst_check("a get with a request", inbox, serial);
    }
    end_epoch();
}

/* One call, which the MPI itself splits into more than the queue holds */
static void check_strided_get(void)
{
    static int lengths[PIECES], offsets[PIECES];
    MPI_Datatype type;

    for (int i = 0; i < PIECES; ++i) {
        lengths[i] = piece_length(i);
        offsets[i] = (int)piece_offset(i);
    }

    MPI_Type_indexed(PIECES, lengths, offsets, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    begin_gets();
    if (rank == ORIGIN) {
        MPI_Get(inbox, 1, type, TARGET, offsetof(exposed_t, burst), 1, type,
                window);
        MPI_Win_flush_local(TARGET, window);
        burst_check("a strided get", inbox, serial);
    }
    end_epoch();
    MPI_Type_free(&type);
}

/* From the origin's own window, of which a target that polls may copy half */
static void check_large_swaps(void)
{
    uint8_t *next = mine->burst, *old = mine->burst + MB;

    pattern_fill(mine->burst, MB, pattern_seed(0, ++serial, 0));
    begin_epoch();
    for (int i = 1; (rank == ORIGIN) && (i <= 200); ++i) {
        pattern_fill(next, MB, pattern_seed(0, serial, i));
        MPI_Get_accumulate(next, MB / 8, MPI_INT64_T, old, MB / 8, MPI_INT64_T,
                           TARGET, offsetof(exposed_t, burst), MB / 8,
                           MPI_INT64_T, MPI_REPLACE, window);
        MPI_Win_flush(TARGET, window);
        pattern_check("a large swap", old, MB, pattern_seed(0, serial, i - 1));
    }
    end_epoch();
    burst_clear(mine->burst);
}

static int64_t rows[ATOMICS][ROW_COUNT], found[ATOMICS][ROW_COUNT];

static void begin_rows(void)
{
    pattern_fill((uint8_t *)rows, sizeof(rows), pattern_seed(0, ++serial, 0));
    for (int i = 0; i < ATOMICS * ROW_COUNT; ++i) {
        rows[i / ROW_COUNT][i % ROW_COUNT] /= ATOMICS; /* No sum overflows. */
    }

    memset(found, GUARD_BYTE, sizeof(found));
    memset(mine, 0, offsetof(exposed_t, burst));
    begin_epoch();
}

static void check_sums(void)
{
    int64_t one = 1;

    begin_rows();
    for (int i = 0; (rank == ORIGIN) && (i < ATOMICS); ++i) {
        MPI_Fetch_and_op(&one, found[i], MPI_INT64_T, TARGET,
                         offsetof(exposed_t, counter), MPI_SUM, window);
    }

    for (int i = 0; (rank == ORIGIN) && (i < ATOMICS); ++i) {
        MPI_Accumulate(rows[i], ROW_COUNT, MPI_INT64_T, TARGET,
                       offsetof(exposed_t, row), ROW_COUNT, MPI_INT64_T,
                       MPI_SUM, window);
    }
    end_epoch();

    for (int i = 0; (rank == ORIGIN) && (i < ATOMICS); ++i) {
        require(found[i][0] == i, "fetch %d found %ld", i, found[i][0]);
    }

    for (int column = 0; (rank == TARGET) && (column < ROW_COUNT); ++column) {
        int64_t sum = 0;

        for (int i = 0; i < ATOMICS; ++i) {
            sum += rows[i][column];
        }
        require(mine->row[column] == sum, "sum %d is wrong", column);
    }
}

/* Accumulates keep their order, so each swap finds the row before its own. */
static void check_swaps(void)
{
    begin_rows();
    for (int i = 0; (rank == ORIGIN) && (i < ATOMICS); ++i) {
        if (i % 3 == 0) {
            MPI_Accumulate(rows[i], ROW_COUNT, MPI_INT64_T, TARGET,
                           offsetof(exposed_t, row), ROW_COUNT, MPI_INT64_T,
                           MPI_REPLACE, window);
        } else {
            MPI_Get_accumulate(rows[i], ROW_COUNT, MPI_INT64_T, found[i],
                               ROW_COUNT, MPI_INT64_T, TARGET,
                               offsetof(exposed_t, row), ROW_COUNT, MPI_INT64_T,
                               MPI_REPLACE, window);
        }
    }
    end_epoch();

    for (int i = 0; (rank == ORIGIN) && (i < ATOMICS); ++i) {
        require((i % 3 == 0) ||
                        (memcmp(found[i], rows[i - 1], sizeof(rows[i])) == 0),
                "swap %d found another row", i);
    }

    require((rank == ORIGIN) || (memcmp(mine->row, rows[ATOMICS - 1],
                                        sizeof(mine->row)) == 0),
            "the last swap is lost");
}

static void check_part(const char *name)
{
    static const struct {
        const char *name;
        void (*check)(void);
    } parts[] = {{"puts", check_puts},
                 {"fence", check_fence},
                 {"gets", check_gets},
                 {"get-then-put", check_get_then_put},
                 {"sums", check_sums},
                 {"swaps", check_swaps},
                 {"requests", check_requests},
                 {"strided-get", check_strided_get},
                 {"large-swaps", check_large_swaps}};

    for (size_t i = 0; i < COUNT_OF(parts); ++i) {
        if (strcmp(name, parts[i].name) == 0) {
            parts[i].check();
            return;
        }
    }

    require(0, "unknown part '%s'", name);
}

static void check_window(const char *kind, char **parts)
{
    static exposed_t own_memory;

    if (strcmp(kind, "create") == 0) {
        mine = &own_memory;
        MPI_Win_create(mine, sizeof(*mine), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                       &window);
    } else {
        require(strcmp(kind, "allocate") == 0, "unknown window '%s'", kind);
        MPI_Win_allocate(sizeof(*mine), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine,
                         &window);
    }

    if (rank == TARGET) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
        burst_clear(mine->burst);
    }

    for (; *parts != NULL; ++parts) {
        check_part(*parts);
    }

    if (rank == TARGET) {
        MPI_Win_unlock(TARGET, window);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    uint64_t loopback;
    int ranks;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require((ranks == 2) && (argc > 1), "needs two ranks and an argument");

    MPI_Barrier(MPI_COMM_WORLD);
    loopback = loopback_bytes();
    if (strcmp(argv[1], "messages") == 0) {
        check_messages();
    } else {
        check_window(argv[1], &argv[2]);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        report_success(ranks, loopback);
    }

    return MPI_Finalize();
}
