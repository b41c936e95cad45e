/* SPDX-License-Identifier: BSD-3-Clause */

#include "config.h"
#include "ucs/sys/compat.h"

#include "lock.h"

#include <pthread.h>

static pthread_mutex_t uct_xns_mutex = PTHREAD_MUTEX_INITIALIZER;

void uct_xns_lock(void)
{
    pthread_mutex_lock(&uct_xns_mutex);
}

void uct_xns_unlock(void)
{
    pthread_mutex_unlock(&uct_xns_mutex);
}

/* Files are opened under this lock, so fork() must take it before theirs. It
 * runs its handlers last first, and this constructor runs after theirs. */
static void __attribute__((constructor)) uct_xns_lock_init(void)
{
    xns_at_fork(uct_xns_lock, uct_xns_unlock, uct_xns_unlock);
}
