#include "base/buckets.h"

static ulm_buckets lay_out(size_t count, ulm_extent *extent, const void *context, double cell) {
    ulm_buckets b = {.cell = cell};
    double high[3] = {0}, centre[3];
    for (size_t i = 0; i < count; i++) {
        const double reach = extent(context, i, centre);
        ULM_EACH_AXIS (k) {
            b.low[k] = i == 0 ? centre[k] - reach : MIN(b.low[k], centre[k] - reach);
            high[k] = i == 0 ? centre[k] + reach : MAX(high[k], centre[k] + reach);
        }
    }
    for (;;) {
        double cells = 1;
        ULM_EACH_AXIS (k)
            cells *= floor((high[k] - b.low[k]) / b.cell) + 1;
        if (cells < 1e6 + 16 * (double)count)
            break;
        b.cell *= 1.25;
    }
    ULM_EACH_AXIS (k)
        b.cells.size[k] = (int)((high[k] - b.low[k]) / b.cell) + 1;
    return b;
}

ulm_box ulm_cells_near(const ulm_buckets *b, const double at[3], const double reach[3]) {
    ulm_box box;
    ULM_EACH_AXIS (k) {
        const double from = (at[k] - reach[k] - b->low[k]) / b->cell;
        const double past = (at[k] + reach[k] - b->low[k]) / b->cell + 1;
        box.low[k] = (int)CLAMP(from, 0, b->cells.size[k]);
        box.size[k] = (int)CLAMP(past, 0, b->cells.size[k]) - box.low[k];
    }
    return box;
}

/* Moves each cell's start on by its items, and stores them if there is room already. */
static void file_items(ulm_buckets *b, size_t count, ulm_extent *extent, const void *context,
                       uint32_t *cursors) {
    for (size_t i = 0; i < count; i++) {
        double centre[3];
        const double reach = extent(context, i, centre);
        const ulm_box box = ulm_cells_near(b, centre, (double[]){reach, reach, reach});
        ULM_EACH_ROW (box, y, z)
            for (int x = box.low[0]; x < box.low[0] + box.size[0]; x++) {
                const uint32_t place = cursors[ulm_box_index(b->cells, x, y, z)]++;
                if (b->items)
                    b->items[place] = (uint32_t)i;
            }
    }
}

ulm_buckets ulm_buckets_new(size_t count, ulm_extent *extent, const void *context, double cell) {
    ulm_buckets b = lay_out(count, extent, context, cell);
    const size_t cells = ulm_box_voxels(b.cells);
    b.starts = g_new0(uint32_t, cells + 2);
    file_items(&b, count, extent, context, b.starts + 2);
    for (size_t c = 2; c < cells + 2; c++)
        b.starts[c] += b.starts[c - 1];
    b.items = g_new(uint32_t, (size_t)b.starts[cells + 1] + 1);
    file_items(&b, count, extent, context, b.starts + 1);
    return b;
}

void ulm_buckets_clear(ulm_buckets *buckets) {
    g_clear_pointer(&buckets->starts, g_free);
    g_clear_pointer(&buckets->items, g_free);
}
