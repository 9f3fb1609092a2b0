/* Finds what lies near a place: items filed under the cubic cells that they touch. */
#pragma once
#include "base/geometry.h"

typedef struct {
    double low[3], cell;
    ulm_box cells;
    uint32_t *starts, *items;
} ulm_buckets;

/** Gives an item's centre, and returns how far it reaches from there. */
typedef double ulm_extent(const void *context, size_t item, double centre[3]);

/** Cells grow beyond `cell` only where that many would not be worth their memory. */
ulm_buckets ulm_buckets_new(size_t count, ulm_extent *extent, const void *context, double cell);
void ulm_buckets_clear(ulm_buckets *buckets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_buckets, ulm_buckets_clear)

/** The cells within so much of a place along each axis. */
ulm_box ulm_cells_near(const ulm_buckets *buckets, const double at[3], const double reach[3]);

typedef struct {
    const uint32_t *item, *end;
} ulm_span;

static inline ulm_span ulm_bucket_row(const ulm_buckets *buckets, ulm_box box, int y, int z) {
    const uint32_t *start = buckets->starts + ulm_box_index(buckets->cells, box.low[ULM_X], y, z);
    return (ulm_span){buckets->items + start[0], buckets->items + start[box.size[ULM_X]]};
}

/** Visits the items filed in a box of cells, as *span.item. */
#define ULM_EACH_FILED(buckets, box, span)                                                         \
    ULM_EACH_ROW (box, y_, z_)                                                                     \
        for (ulm_span span = ulm_bucket_row(buckets, box, y_, z_); (span).item < (span).end;       \
             (span).item++)
