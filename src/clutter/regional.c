/* Regions overlap, and their filtered volumes are blended with weights that add up to 1. */
#include "base/memory.h"
#include "clutter/svd.h"

typedef struct {
    int place[3]; /* among the cells */
    ulm_box box;  /* outside which it weighs nothing */
    ulm_removal removal;
} region;

static float weight_of(const ulm_cells *cells, const region *r, int axis, int at) {
    const double apart = fabs(ulm_cell_coordinate(cells, axis, at) - r->place[axis]);
    return (float)CLAMP(1.5 - 2 * apart, 0, 1);
}

static region region_of(const ulm_cells *cells, size_t cell) {
    region r = {0};
    ULM_EACH_AXIS (k) {
        r.place[k] = (int)(cell % (size_t)cells->along[k]);
        cell /= (size_t)cells->along[k];
        for (int at = cells->grid_size[k]; at-- > 0;)
            if (weight_of(cells, &r, k, at) > 0) {
                r.box.low[k] = at;
                r.box.size[k]++;
            }
    }
    return r;
}

/* Adds the region's part of `plane`, filtered, to the block. */
static void add_region(const ulm_cells *cells, const region *r, const ulm_clutter_options *options,
                       const ulm_volumes *plane, const ulm_volumes *block) {
    const ulm_box box = ulm_box_overlap(r->box, plane->box);
    const size_t volumes = block->frames * block->components, voxels = ulm_box_voxels(box);
    if (voxels == 0)
        return;
    g_autofree float complex *values = ulm_buffer(volumes * voxels, sizeof *values);
    g_autofree float *weights = g_new0(float, voxels);
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[ULM_X]; x < box.low[ULM_X] + box.size[ULM_X]; x++)
            weights[ulm_box_index(box, x, y, z)] = weight_of(cells, r, ULM_X, x) *
                                                   weight_of(cells, r, ULM_Y, y) *
                                                   weight_of(cells, r, ULM_Z, z);
    for (size_t v = 0; v < volumes; v++)
        ulm_box_copy(box, ulm_volume(plane, 0, v), plane->box, values + v * voxels, box);
    ulm_remove(&r->removal, options, &(ulm_volumes){values, box, block->frames, block->components});
    for (size_t v = 0; v < volumes; v++)
        ULM_EACH_ROW (box, y, z) {
            const size_t first = ulm_box_index(box, box.low[ULM_X], y, z);
            float complex *row =
                ulm_volume(block, 0, v) + ulm_box_index(block->box, box.low[ULM_X], y, z);
            for (size_t x = 0; x < (size_t)box.size[ULM_X]; x++)
                row[x] += weights[first + x] * values[v * voxels + first + x];
        }
}

static void filter_block(const ulm_cells *cells, const region *regions,
                         const ulm_clutter_options *options, const ulm_volumes *block) {
    ulm_volumes plane = *block;
    plane.box.size[ULM_Z] = 1;
    const size_t voxels = ulm_box_voxels(plane.box), volumes = block->frames * block->components;
    g_autofree float complex *values = plane.iq = ulm_buffer(volumes * voxels, sizeof *values);
    for (size_t z = 0; z < (size_t)block->box.size[ULM_Z]; z++, plane.box.low[ULM_Z]++) {
        for (size_t v = 0; v < volumes; v++) {
            float complex *held = ulm_volume(block, 0, v) + z * voxels;
            memcpy(values + v * voxels, held, voxels * sizeof *held);
            memset(held, 0, voxels * sizeof *held);
        }
        for (size_t i = 0; i < cells->count; i++)
            add_region(cells, &regions[i], options, &plane, block);
    }
}

ulm_status ulm_filter_by_region(const ulm_field *field, const ulm_clutter_options *options,
                                ulm_error *err) {
    const ulm_cells cells = ulm_cells_of(options->imaging, (double[]){14, 14, 8}, 4);
    g_autofree region *regions = g_new0(region, cells.count);
    g_auto(ulm_spectrum) spectrum = {0};
    ulm_status status = ULM_OK;
    for (size_t i = 0; i < cells.count && status == ULM_OK; i++) {
        regions[i] = region_of(&cells, i);
        status = ulm_decompose(field, regions[i].box, NULL, &spectrum, err);
        if (status == ULM_OK && options->rank < 0)
            ulm_find_rank(field, regions[i].box, &spectrum);
        if (status == ULM_OK)
            regions[i].removal = ulm_removal_by_rank(&spectrum, options);
    }
    for (size_t b = 0; b < field->n_held && status == ULM_OK; b++)
        filter_block(&cells, regions, options, &field->held[b]);
    for (size_t i = 0; i < cells.count; i++)
        ulm_tissue_clear(&regions[i].removal.tissue);
    return status;
}
