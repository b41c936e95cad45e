/* SPDX-License-Identifier: BSD-3-Clause */

/* Namespaces and mounts, and what a process has taken of the machine. */

#ifndef TEST_SYSTEM_H_
#define TEST_SYSTEM_H_

#include "base.h"

#include <sched.h>
#include <unistd.h>

constexpr const char *SHM   = "/dev/shm";
constexpr const char *ARENA = "/memfd:xns-arena";

/** unshare(). In a new user namespace we go by @a uid, and keep our gid. */
void enter_namespaces(int flags, uid_t uid = geteuid());

/**
 * Go on as pid 1 of a machine with only a loopback device and an empty
 * /dev/shm, so that nothing gets out and nothing outlives the program.
 */
void enter_sandbox();

/** Whether other users can be played. */
bool is_real_root();

void become_user(uid_t uid, gid_t also_in);

/** Have it fail with EPERM, in this thread and those that it starts. */
void forbid_system_call(unsigned number);

void mount_tmpfs(const char *path, const std::string &options = "");
void remount_shm(size_t size);
void bind_mount(const char *source, const char *target);

std::string read_file(const std::string &path);
void write_file(const std::string &path, const std::string &text);

/** The paths in a directory, sorted. */
std::vector<std::string> files_in(const char *directory = SHM);

/** The bytes taken in the file system of /dev/shm. */
size_t shm_bytes();

/** How many mappings of this process have @a part in their path. */
size_t count_mappings(const char *part);

/** How many mappings this process has of arenas, but for its allocations. */
size_t count_arena_mappings();

/** A descriptor of this process's arena. Do not close it. */
int arena_fd();

/** The memory that the arena holds. */
size_t arena_bytes();

size_t loopback_bytes();

size_t count_of(const std::string &text, const std::string &part);

/** What a leak would make grow. */
struct Usage {
    static Usage now();

    size_t descriptors;
    size_t mappings; /* Of xns files and of arenas */
    size_t heap;
    size_t shm;
};

#endif
