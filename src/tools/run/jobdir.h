/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The directories of a job on one node.
 *
 * The job's own directory is made by its first rank and removed after its last.
 * Whoever uses it holds a shared flock() on it. It is also the shared directory
 * of the transport, unless the user names another.
 */

#ifndef XNS_JOBDIR_H_
#define XNS_JOBDIR_H_

/** The path of this job's own directory. Free it with g_free(). */
char *xns_jobdir_path(void);

/** Create or join the directory. Returns the descriptor that holds the lock. */
int xns_jobdir_enter(const char *path);

/** Create a directory that the user named if need be, and check it. */
void xns_jobdir_prepare_shared(const char *path);

/** Remove each of the user's job directories that no rank holds or uses. */
void xns_jobdir_remove_unused(void);

/**
 * Leave a process behind that cleans up once @a end_fd is readable, however the
 * rank ended. It takes over @a end_fd and @a lock_fd, which may be -1, and does
 * not keep @a lifeline.
 */
void xns_jobdir_start_janitor(int end_fd, int lifeline, int lock_fd,
                              const char *job_dir, const char *shared_dir);

#endif
