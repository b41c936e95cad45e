/* SPDX-License-Identifier: BSD-3-Clause */

/* Data in which every byte depends on its position and on a seed. */

#ifndef TEST_PATTERN_H_
#define TEST_PATTERN_H_

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(_array) (sizeof(_array) / sizeof((_array)[0]))
#define KB               ((size_t)1024)
#define MB               (KB * KB)

/* Stands round each buffer, to show a write beyond it. */
#define GUARD_BYTE 0xa5
#define GUARD_SIZE ((size_t)64)

#define require(_condition, ...) \
    do { \
        if (!(_condition)) { \
            fprintf(stderr, "FAILED: " __VA_ARGS__); \
            fprintf(stderr, " (%s:%d)\n", __FILE__, __LINE__); \
            exit(EXIT_FAILURE); \
        } \
    } while (0)

static inline uint64_t pattern_seed(uint64_t source, uint64_t target,
                                    uint64_t serial)
{
    return (source << 56) ^ (target << 48) ^ (serial << 24) ^ 0x800000;
}

static inline uint64_t pattern_word(uint64_t seed, size_t offset)
{
    uint64_t word = (seed + (offset / 8)) * 0x9e3779b97f4a7c15ull;

    return word ^ (word >> 32);
}

static inline void pattern_fill(uint8_t *data, size_t length, uint64_t seed)
{
    size_t offset;
    uint64_t word;

    for (offset = 0; offset + 8 <= length; offset += 8) {
        word = pattern_word(seed, offset);
        memcpy(data + offset, &word, 8);
    }

    word = pattern_word(seed, offset);
    memcpy(data + offset, &word, length - offset);
}

static inline void pattern_check(const char *what, const uint8_t *data,
                                 size_t length, uint64_t seed)
{
    size_t offset;
    uint64_t word;

    for (offset = 0; offset + 8 <= length; offset += 8) {
        word = pattern_word(seed, offset);
        if (memcmp(data + offset, &word, 8) != 0) {
            break;
        }
    }

    word = pattern_word(seed, offset);
    require((length - offset < 8) &&
                    (memcmp(data + offset, &word, length - offset) == 0),
            "%s of %zu bytes differs in the word at %zu", what, length, offset);
}

/* The caller leaves GUARD_SIZE bytes on either side of the data. */
static inline void guard_set(uint8_t *data, size_t length)
{
    memset(data - GUARD_SIZE, GUARD_BYTE, length + (2 * GUARD_SIZE));
}

static inline void guard_check(const char *what, const uint8_t *data,
                               size_t length, uint64_t seed)
{
    pattern_check(what, data, length, seed);
    for (size_t i = 0; i < GUARD_SIZE; ++i) {
        require(((data - GUARD_SIZE)[i] == GUARD_BYTE) &&
                        (data[length + i] == GUARD_BYTE),
                "%s of %zu bytes wrote beyond its buffer", what, length);
    }
}

static inline void *allocate(size_t size)
{
    void *memory = malloc(size);

    require(memory != NULL, "no memory for %zu bytes", size);
    return memory;
}

/* Read once MPI has started and again before it ends, this leaves out most of
 * the launcher's traffic. */
static inline uint64_t loopback_bytes(void)
{
    FILE *table = fopen("/proc/self/net/dev", "r");
    char line[256];
    char *row = NULL;

    require(table != NULL, "no /proc");
    while ((row == NULL) && (fgets(line, sizeof(line), table) != NULL)) {
        row = strstr(line, " lo:");
    }

    fclose(table);
    require(row != NULL, "no loopback device");
    return strtoull(row + strlen(" lo:"), NULL, 10);
}

/* Stop until the test has acted, or has looked. */
static inline void await_line(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

static inline void report_success(int ranks, uint64_t loopback_at_start)
{
    printf("passed on %d ranks with %" PRIu64 " bytes on loopback\n", ranks,
           loopback_bytes() - loopback_at_start);
}

#endif
