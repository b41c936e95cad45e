/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which pages of an interface's pool are in use. Only its owner allocates, in
 * a circle: a page is then reused as late as can be, when the reader's cache
 * has let go of it.
 */

#ifndef UCT_XNS_POOL_H_
#define UCT_XNS_POOL_H_

#include "wire.h"

#include <stdbool.h>
#include <string.h>

#define UCT_XNS_POOL_PAGES (UCT_XNS_POOL_SIZE / UCT_XNS_PAGE)

typedef struct {
    uint8_t *base;
    unsigned cursor;
    unsigned used;
    bool busy[UCT_XNS_POOL_PAGES];
} uct_xns_pool_t;

static inline unsigned uct_xns_pool_pages(size_t length)
{
    return (length + UCT_XNS_PAGE - 1) / UCT_XNS_PAGE;
}

/** Take up to @a length contiguous bytes. Returns how many, which may be 0. */
static inline size_t uct_xns_pool_take(uct_xns_pool_t *pool, size_t length,
                                       uint32_t *offset_p)
{
    unsigned page = pool->cursor;
    size_t taken  = 0;

    if (pool->used == UCT_XNS_POOL_PAGES) {
        return 0;
    }

    while (pool->busy[page]) {
        page = (page + 1) % UCT_XNS_POOL_PAGES;
    }

    *offset_p = page * UCT_XNS_PAGE;
    while ((taken < length) && (page < UCT_XNS_POOL_PAGES) &&
           !pool->busy[page]) {
        pool->busy[page++] = true;
        ++pool->used;
        taken += UCT_XNS_PAGE;
    }

    pool->cursor = page % UCT_XNS_POOL_PAGES;
    return (taken < length) ? taken : length;
}

static inline void uct_xns_pool_give(uct_xns_pool_t *pool, uint32_t offset,
                                     size_t length)
{
    pool->used -= uct_xns_pool_pages(length);
    memset(&pool->busy[offset / UCT_XNS_PAGE], false,
           uct_xns_pool_pages(length));
}

#endif
