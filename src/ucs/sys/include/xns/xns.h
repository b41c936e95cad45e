/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libxns: whether one process can share memory with another, and why not.
 * See xns(3).
 *
 * Every function is thread-safe, and an identity never changes once made. A
 * function that can fail returns -errno and explains in xns_last_error().
 */

#ifndef XNS_XNS_H_
#define XNS_XNS_H_

#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Grows when a release adds to this header. */
#define XNS_API_VERSION 1

/** No packed identity is longer. Most take about 300 bytes. */
#define XNS_PACKED_MAX 4096

/** What decides a process's access to others, at one moment. */
typedef struct xns_identity xns_identity_t;

typedef enum {
    XNS_UNKNOWN,
    XNS_NO,
    XNS_YES
} xns_answer_t;

typedef enum {
    XNS_NS_USER,
    XNS_NS_PID,
    XNS_NS_IPC,
    XNS_NS_MOUNT,
    XNS_NS_NET,
    XNS_NS_UTS,
    XNS_NS_CGROUP,
    XNS_NS_LAST
} xns_ns_type_t;

/** Files and segments have mode 0600. A pid is the target's own getpid(). */
typedef enum {
    XNS_MECHANISM_FILE,    /* Open a file that it made in the directory */
    XNS_MECHANISM_PROC_FD, /* Open a file that it made, as /proc/PID/fd/N */
    XNS_MECHANISM_CMA,     /* process_vm_readv() and process_vm_writev() */
    XNS_MECHANISM_SYSV,    /* Attach a System V segment that it made */
    XNS_MECHANISM_SOCKET,  /* Connect to its abstract Unix socket */
    XNS_MECHANISM_LAST
} xns_mechanism_t;

/** The bits that xns_identity_changes() returns. */
enum {
    XNS_CHANGED_PROCESS     = 1 << 0,
    XNS_CHANGED_CREDENTIALS = 1 << 1,
    XNS_CHANGED_NAMESPACES  = 1 << 2
};

#pragma GCC visibility push(default)

/**
 * Take the identity of @a pid, or of the caller if that is 0. @a dir is the
 * directory for shared files as that process names it; NULL means /dev/shm.
 */
int xns_identity_take(pid_t pid, const char *dir, xns_identity_t **identity_p);

void xns_identity_free(xns_identity_t *identity);

/** Write bytes that can be sent to any machine. Returns how many. */
ssize_t xns_identity_pack(const xns_identity_t *identity, void *buffer,
                          size_t size);

/** Whatever follows the packed identity in @a buffer is ignored. */
int xns_identity_unpack(const void *buffer, size_t length,
                        xns_identity_t **identity_p);

/**
 * What has changed since the caller, or the process that forked it, took its
 * own @a identity: XNS_CHANGED_xx bits, or 0.
 */
int xns_identity_changes(const xns_identity_t *identity);

xns_answer_t xns_same_boot(const xns_identity_t *a, const xns_identity_t *b);

xns_answer_t xns_same_namespace(const xns_identity_t *a,
                                const xns_identity_t *b, xns_ns_type_t type);

/** Whether their files have one owner, whatever each calls that user. */
xns_answer_t xns_same_user(const xns_identity_t *a, const xns_identity_t *b);

/**
 * Whether the kernel lets @a from reach @a to by @a mechanism. Unless NULL,
 * @a reason_p gets a static phrase that says why.
 */
xns_answer_t xns_access(const xns_identity_t *from, const xns_identity_t *to,
                        xns_mechanism_t mechanism, const char **reason_p);

const char *xns_answer_name(xns_answer_t answer);

const char *xns_mechanism_name(xns_mechanism_t mechanism);

/** Why this thread's last failed call failed. */
const char *xns_last_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
