/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * application DIRECTORY [PART...]: what applications take for granted on a
 * node. Rank 0 prints an answer for each part, to be compared with the bare
 * host's, and then whether a message went through xns. The directory is for a
 * file.
 */

#include "windows.h"

#include <fcntl.h>
#include <glob.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORDS       20000
#define RECORD_LENGTH 16
#define MANY_WINDOWS  400
#define INCREMENTS    1000

static const char *directory;

#define answer(...) \
    do { \
        if (rank == 0) { \
            printf(__VA_ARGS__); \
        } \
    } while (0)

static long sum_of(long value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static void pass_right(uint8_t *inbox, size_t size, uint64_t number)
{
    uint8_t *outbox = allocate(size);

    pattern_fill(outbox, size, pattern_seed(rank, right, number));
    MPI_Sendrecv(outbox, size, MPI_BYTE, right, 0, inbox, size, MPI_BYTE, left,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pattern_check("a message", inbox, size, pattern_seed(left, rank, number));
    free(outbox);
}

static void use_messages(void)
{
    uint8_t *inbox = allocate(4 * MB);
    long bytes     = 0;

    for (size_t size = 1; size <= 4 * MB; size = (3 * size) + 1) {
        pass_right(inbox, size, size);
        bytes += size;
    }

    free(inbox);
    bytes = sum_of(bytes);
    answer("%ld bytes in messages\n", bytes);
}

/* Open MPI 4 crashes in a compare-and-swap on the bare host. */
static void use_windows(void)
{
    check_window("create", 0);
    check_window("allocate", 0);
    check_window("dynamic", 0);
    check_shared_window();
}

static void use_many_windows(void)
{
    static MPI_Win windows[MANY_WINDOWS];
    static int created[MANY_WINDOWS][KB];
    static int *memory[MANY_WINDOWS];
    long arrived = 0;

    for (int creates = 0; creates < 2; ++creates) {
        for (int i = 0; i < MANY_WINDOWS; ++i) {
            memory[i] = created[i];
            if (creates) {
                MPI_Win_create(memory[i], sizeof(created[i]), 1, MPI_INFO_NULL,
                               MPI_COMM_WORLD, &windows[i]);
            } else {
                MPI_Win_allocate(sizeof(created[i]), 1, MPI_INFO_NULL,
                                 MPI_COMM_WORLD, &memory[i], &windows[i]);
            }
            *memory[i] = -1;
        }

        for (int i = 0; i < MANY_WINDOWS; ++i) {
            MPI_Win_fence(0, windows[i]);
            MPI_Put(&i, 1, MPI_INT, right, 0, 1, MPI_INT, windows[i]);
            MPI_Win_fence(0, windows[i]);
            arrived += *memory[i] == i;
        }

        for (int i = 0; i < MANY_WINDOWS; ++i) {
            MPI_Win_free(&windows[i]);
        }
    }

    arrived = sum_of(arrived);
    answer("%ld puts into many windows\n", arrived);
}

/* Programs pick a GPU by their rank on the node. */
static void use_node(void)
{
    char name[MPI_MAX_PROCESSOR_NAME] = "", first[MPI_MAX_PROCESSOR_NAME];
    int node_rank, node_ranks;
    long devices, namesakes;
    MPI_Comm node;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                        &node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_size(node, &node_ranks);
    MPI_Comm_free(&node);
    devices = sum_of(1l << node_rank);
    answer("%d ranks on the node, with devices %#lx\n", node_ranks, devices);

    /* Others go by the host's name. */
    gethostname(name, sizeof(name));
    memcpy(first, name, sizeof(name));
    MPI_Bcast(first, sizeof(first), MPI_CHAR, 0, MPI_COMM_WORLD);
    namesakes = sum_of(strcmp(name, first) == 0);
    answer("%ld ranks with one host name\n", namesakes);
}

static void use_shared_pointer(void)
{
    char path[4096], record[RECORD_LENGTH] = "";
    MPI_Offset size;
    MPI_File file;

    snprintf(path, sizeof(path), "%s/records", directory);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, path,
                  MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    for (int i = 0; i < RECORDS; ++i) {
        MPI_File_write_shared(file, record, RECORD_LENGTH, MPI_CHAR,
                              MPI_STATUS_IGNORE);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_get_size(file, &size);
    MPI_File_close(&file);
    answer("%ld records appended\n", (long)(size / RECORD_LENGTH));
}

static void use_named_objects(void)
{
    const char *name = "/application";
    int fd           = shm_open(name, O_CREAT | O_RDWR, 0600);
    sem_t *lock      = sem_open(name, O_CREAT, 0600, 1);
    volatile long *counter;

    require((fd >= 0) && (lock != SEM_FAILED) &&
                    (ftruncate(fd, sizeof(*counter)) == 0),
            "cannot make named objects");
    counter = mmap(NULL, sizeof(*counter), PROT_READ | PROT_WRITE, MAP_SHARED,
                   fd, 0);
    require(counter != MAP_FAILED, "cannot map a named object");

    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < INCREMENTS; ++i) {
        sem_wait(lock);
        ++*counter;
        sem_post(lock);
    }

    MPI_Barrier(MPI_COMM_WORLD);
    answer("counted to %ld in a named object\n", *counter);
    shm_unlink(name);
    sem_unlink(name);
}

static int file_has(const char *path, const uint8_t *data, size_t size)
{
    /* The rings of the first peers, and all that comes before them */
    static uint8_t head[8 * MB];
    int fd         = open(path, O_RDONLY);
    ssize_t length = read(fd, head, sizeof(head));

    close(fd);
    return (length > 0) && (memmem(head, length, data, size) != NULL);
}

/* What xns has carried is still in one of its segments. */
static int message_is_in_a_segment(void)
{
    char pattern[4096];
    uint8_t inbox[200];
    int found = 0;
    glob_t files;

    pass_right(inbox, sizeof(inbox), 0);
    snprintf(pattern, sizeof(pattern), "%s/xns-*.seg",
             getenv("UCX_XNS_DIR") ? getenv("UCX_XNS_DIR") : "/dev/shm");
    if (glob(pattern, 0, NULL, &files) == 0) {
        for (size_t i = 0; i < files.gl_pathc; ++i) {
            found |= file_has(files.gl_pathv[i], inbox + 64, 16);
        }
        globfree(&files);
    }

    return sum_of(found) == ranks;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*use)(void);
    } parts[] = {
            {"messages", use_messages},         {"windows", use_windows},
            {"many-windows", use_many_windows}, {"node", use_node},
            {"io", use_shared_pointer},         {"named", use_named_objects}};
    uint64_t loopback;
    int through_xns;

    MPI_Init(&argc, &argv);
    windows_init();
    require(argc > 1, "needs a directory");
    directory = argv[1];

    MPI_Barrier(MPI_COMM_WORLD);
    loopback = loopback_bytes();
    for (int i = 2; i < argc; ++i) {
        size_t part = 0;

        while (strcmp(argv[i], parts[part].name) != 0) {
            require(++part < COUNT_OF(parts), "unknown part '%s'", argv[i]);
        }
        parts[part].use();
    }

    through_xns = message_is_in_a_segment();
    answer("through %s\n", through_xns ? "xns" : "another transport");
    if (rank == 0) {
        report_success(ranks, loopback);
    }

    MPI_Group_free(&everyone);
    return MPI_Finalize();
}
