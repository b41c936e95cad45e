/* SPDX-License-Identifier: BSD-3-Clause */

#include "system.h"

#include <csignal>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr in_addr_t UPPER_HALF = 0x80000000;

static void set_address(sockaddr &to, in_addr_t address)
{
    const sockaddr_in ipv4 = {AF_INET, 0, {htonl(address)}, {}};

    memcpy(&to, &ipv4, sizeof(ipv4));
}

static void raise_loopback()
{
    int fd        = MUST_SYS(socket(AF_INET, SOCK_DGRAM, 0));
    ifreq request = {{"lo"}, {}};
    rtentry route = {};

    request.ifr_flags = IFF_UP;
    MUST_SYS(ioctl(fd, SIOCSIFFLAGS, &request));

    /* UCX 1.20's tcp reads a loopback address as another, and wants a route.
     * Its snapshots ignore a default route, so give one for each half. */
    route.rt_dev = request.ifr_name;
    set_address(route.rt_genmask, UPPER_HALF);
    for (in_addr_t half : {0u, UPPER_HALF}) {
        set_address(route.rt_dst, half);
        MUST_SYS(ioctl(fd, SIOCADDRT, &route));
    }
    close(fd);
}

void enter_namespaces(int flags, uid_t uid)
{
    const std::string uids =
            std::to_string(uid) + " " + std::to_string(geteuid());
    const std::string gid = std::to_string(getegid());

    MUST_SYS(unshare(flags));
    if (flags & CLONE_NEWUSER) {
        write_file("/proc/self/setgroups", "deny");
        write_file("/proc/self/uid_map", uids + " 1");
        write_file("/proc/self/gid_map", gid + " " + gid + " 1");
    }

    if (flags & CLONE_NEWNS) {
        MUST_SYS(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr));
    }

    if (flags & CLONE_NEWNET) {
        raise_loopback();
    }
}

void enter_sandbox()
{
    int status;

    enter_namespaces(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC |
                     (is_real_root() ? 0 : CLONE_NEWUSER));
    if (MUST_SYS(fork()) != 0) {
        MUST_SYS(wait(&status));
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }

    MUST_SYS(prctl(PR_SET_PDEATHSIG, SIGKILL));
    MUST_SYS(mount("proc", "/proc", "proc", 0, nullptr));
    mount_tmpfs(SHM);
}

bool is_real_root()
{
    return (geteuid() == 0) &&
           (count_of(read_file("/proc/self/uid_map"), "4294967295") > 0);
}

void become_user(uid_t uid, gid_t also_in)
{
    MUST_SYS(setgroups(1, &also_in));
    MUST_SYS(setgid(uid));
    MUST_SYS(setuid(uid));
    MUST_SYS(prctl(PR_SET_DUMPABLE, 1));
}

void forbid_system_call(unsigned number)
{
    sock_filter filter[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const sock_fprog program = {std::size(filter), filter};

    MUST_SYS(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST_SYS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

void mount_tmpfs(const char *path, const std::string &options)
{
    MUST_SYS(mount("tmpfs", path, "tmpfs", 0, options.c_str()));
}

void remount_shm(size_t size)
{
    const std::string options = "size=" + std::to_string(size);

    MUST_SYS(mount(nullptr, SHM, nullptr, MS_REMOUNT, options.c_str()));
}

void bind_mount(const char *source, const char *target)
{
    MUST_SYS(mount(source, target, nullptr, MS_BIND, nullptr));
}

std::string read_file(const std::string &path)
{
    int fd = MUST_SYS(open(path.c_str(), O_RDONLY));
    char buffer[4096];
    std::string text;

    while (size_t length = MUST_SYS(read(fd, buffer, sizeof(buffer)))) {
        text.append(buffer, length);
    }

    close(fd);
    return text;
}

void write_file(const std::string &path, const std::string &text)
{
    int fd = MUST_SYS(open(path.c_str(), O_WRONLY | O_CREAT, 0600));

    MUST_SYS(write(fd, text.data(), text.size()));
    close(fd);
}

std::vector<std::string> files_in(const char *directory)
{
    std::vector<std::string> paths;
    dirent **entries;
    int count = MUST_SYS(scandir(directory, &entries, nullptr, alphasort));

    for (int i = 0; i < count; ++i) {
        if (entries[i]->d_name[0] != '.') {
            paths.push_back(std::string(directory) + "/" + entries[i]->d_name);
        }
        free(entries[i]);
    }

    free(entries);
    return paths;
}

size_t shm_bytes()
{
    struct statvfs fs;

    MUST_SYS(statvfs(SHM, &fs));
    return (fs.f_blocks - fs.f_bfree) * fs.f_frsize;
}

size_t count_mappings(const char *part)
{
    return count_of(read_file("/proc/self/maps"), part);
}

size_t loopback_bytes()
{
    const std::string table = read_file("/proc/self/net/dev");

    return std::stoul(table.substr(table.find(" lo:") + 4));
}

size_t count_of(const std::string &text, const std::string &part)
{
    size_t count = 0;

    for (size_t at = 0; (at = text.find(part, at)) != text.npos; ++at) {
        ++count;
    }
    return count;
}

/* Only those are left out of core dumps. */
size_t count_arena_mappings()
{
    const std::string smaps = read_file("/proc/self/smaps");
    size_t count            = 0;

    for (size_t at = 0; (at = smaps.find(ARENA, at)) != std::string::npos;) {
        at = smaps.find("VmFlags:", at);
        count += count_of(smaps.substr(at, smaps.find('\n', at) - at), " dd");
    }

    return count;
}

int arena_fd()
{
    for (const std::string &path : files_in("/proc/self/fd")) {
        char target[64] = {};

        if ((readlink(path.c_str(), target, sizeof(target) - 1) > 0) &&
            (count_of(target, ARENA) > 0)) {
            return std::stoi(path.substr(path.rfind('/') + 1));
        }
    }

    throw std::runtime_error("there is no arena");
}

size_t arena_bytes()
{
    struct stat st;

    MUST_SYS(fstat(arena_fd(), &st));
    return st.st_blocks * 512;
}

Usage Usage::now()
{
    const struct mallinfo2 info = mallinfo2();

    return {files_in("/proc/self/fd").size(),
            count_mappings("/dev/shm/xns-") + count_arena_mappings(),
            info.uordblks + info.hblkhd, shm_bytes()};
}
