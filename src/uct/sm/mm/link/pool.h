/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which pages of an interface's pool are in use. Only its owner allocates, in
 * a circle: a page is then reused as late as can be, when the reader's cache
 * has let go of it. The circle is widened to outgrow that cache, once it has
 * seen some use.
 *
 * The pipeline takes pages and gives them back. A message borrows them, until
 * its reader's tail has passed the record; that is noticed only when the circle
 * comes round, and so costs one miss a turn.
 */

#ifndef UCT_XNS_POOL_H_
#define UCT_XNS_POOL_H_

#include "segment.h"
#include "uct/sm/mm/wire/ring.h"

#define UCT_XNS_POOL_PART_PAGES (UCT_XNS_POOL_PART / UCT_XNS_PAGE)

typedef struct {
    uct_xns_ring_writer_t *borrower;
    uint32_t position; /* Of the borrower's record */
    bool taken;
} uct_xns_page_t;

typedef struct {
    uint8_t *base;
    const uct_xns_segment_t *segment; /* NULL once it has been asked for more */
    unsigned count;                   /* Of pages */
    unsigned cursor;
    unsigned taken;  /* Pages that the pipeline will give back */
    bool is_awaited; /* By a peer that has none of those */
    uct_xns_page_t pages[UCT_XNS_POOL_SIZE / UCT_XNS_PAGE];
} uct_xns_pool_t;

/** The pool must be all zeros before. */
void uct_xns_pool_init(uct_xns_pool_t *pool, const uct_xns_segment_t *segment);

static inline unsigned uct_xns_pool_pages(size_t length)
{
    return (length + UCT_XNS_PAGE - 1) / UCT_XNS_PAGE;
}

/**
 * Move the cursor to free pages for @a min to @a max bytes, and return for how
 * many, or 0. They stay free until they are taken or lent.
 */
size_t uct_xns_pool_seek(uct_xns_pool_t *pool, size_t min, size_t max);

static inline uint32_t uct_xns_pool_offset(const uct_xns_pool_t *pool)
{
    return pool->cursor * UCT_XNS_PAGE;
}

/** Prefetch for writing, from @a start to @a end bytes after the cursor. */
static inline void uct_xns_pool_prefetch(const uct_xns_pool_t *pool,
                                         size_t start, size_t end)
{
    const size_t cursor = uct_xns_pool_offset(pool);

    end = xns_min(cursor + end, pool->count * UCT_XNS_PAGE);
    for (start += cursor - (start % UCT_XNS_LINE); start < end;
         start += UCT_XNS_LINE) {
        xns_prefetch_write(pool->base + start);
    }
}

/** Take the pages at the cursor. */
void uct_xns_pool_take(uct_xns_pool_t *pool, size_t length);

void uct_xns_pool_give(uct_xns_pool_t *pool, uint32_t offset, size_t length);

/** Keep pages out of use until uct_xns_pool_recall(). */
void uct_xns_pool_withhold(uct_xns_pool_t *pool, uint32_t offset, size_t length,
                           uct_xns_ring_writer_t *borrower);

/** Lend the pages at the cursor to the record that a ring publishes next. */
void uct_xns_pool_lend(uct_xns_pool_t *pool, size_t length,
                       uct_xns_ring_writer_t *borrower);

/** Free the pages that are lent or withheld for a peer that has gone. */
void uct_xns_pool_recall(uct_xns_pool_t *pool,
                         const uct_xns_ring_writer_t *borrower);

#endif
