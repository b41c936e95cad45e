/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What an xns_identity_t holds.
 *
 * The kernel shows ids in the terms of the reader's user namespace, the
 * "viewer", and hides every user namespace above it. So an identity taken from
 * the host knows more than one that a process took of itself in a container.
 *
 * Every field is a 64-bit word, which is how pack.c walks them. Any change here
 * takes a new XNS_PACK_VERSION.
 */

#ifndef XNS_PROCESS_H_
#define XNS_PROCESS_H_

#include "error.h"
#include "identity.h"

#define XNS_MAX_EXTENTS  16
#define XNS_MAX_LINEAGE  34 /* The kernel's limit on nesting */
#define XNS_YAMA_UNKNOWN 4

/* The kernel's PROC_USER_INIT_INO */
#define XNS_INITIAL_USER_NS 0xeffffffdu

typedef enum {
    XNS_UID,
    XNS_GID,
    XNS_ID_KIND_LAST
} xns_id_kind_t;

/* In the order of /proc/PID/status */
typedef enum {
    XNS_ID_REAL,
    XNS_ID_EFFECTIVE,
    XNS_ID_SAVED,
    XNS_ID_FS,
    XNS_ID_ROLE_LAST
} xns_id_role_t;

/** Outside is the viewer, or its parent if the process is in the viewer. */
typedef struct {
    uint64_t count;
    uint64_t complete; /* It was read, and has no more extents */
    struct {
        uint64_t inside;
        uint64_t outside;
        uint64_t length;
    } extents[XNS_MAX_EXTENTS];
} xns_id_map_t;

/** A user namespace, its parent, and so on up to the viewer. */
typedef struct {
    uint64_t count;
    struct {
        uint64_t inode;
        uint64_t owner;
    } levels[XNS_MAX_LINEAGE];
} xns_lineage_t;

typedef struct {
    uint64_t ids[XNS_ID_KIND_LAST][XNS_ID_ROLE_LAST];
    uint64_t groups_hash;
    uint64_t cap_permitted;
    uint64_t cap_effective;
    uint64_t dumpable; /* xns_answer_t */
} xns_credentials_t;

/** The directory for shared files, as the process finds it. */
typedef struct {
    uint64_t found; /* xns_answer_t; the rest is valid on yes */
    uint64_t device;
    uint64_t inode;
    uint64_t owner[XNS_ID_KIND_LAST];
    uint64_t mode;
    uint64_t fs_kind; /* xns_fs_kind_t */
    uint64_t read_only;
    uint64_t free_bytes;
    uint64_t may_search; /* xns_answer_t */
    uint64_t may_create; /* xns_answer_t */
} xns_dir_view_t;

/** What the process has mounted at /proc. */
typedef struct {
    uint64_t device;
    uint64_t is_own; /* xns_answer_t: it shows the process's PID namespace */
    uint64_t hidepid;
} xns_procfs_view_t;

struct xns_identity {
    uint64_t boot_id[2]; /* Zero if unread */
    uint64_t pid;        /* In its own PID namespace */
    uint64_t start_time;
    uint64_t ns[XNS_NS_LAST]; /* Zero if unread */
    uint64_t viewer;
    uint64_t overflow[XNS_ID_KIND_LAST]; /* Shown for an id with no mapping */
    xns_id_map_t maps[XNS_ID_KIND_LAST];
    xns_lineage_t lineage;
    xns_credentials_t creds;
    uint64_t proc_owner[XNS_ID_KIND_LAST]; /* Of /proc/PID/fd */
    uint64_t ipc_override; /* xns_answer_t: CAP_IPC_OWNER where it counts */
    uint64_t seccomp;      /* SECCOMP_MODE_xx */
    uint64_t yama;         /* ptrace_scope; 0 without Yama */
    xns_procfs_view_t procfs;
    xns_dir_view_t dir;
};

/** Where the calling thread keeps the text of xns_last_error(). */
xns_error_t *xns_thread_error(void);

/** Put a copy on the heap, for xns_identity_free(). */
int xns_identity_dup(const xns_identity_t *identity, xns_identity_t **copy_p);

/** FNV-1a. It catches accidents, not forgery. */
uint32_t xns_hash(const void *data, size_t length);

#endif
