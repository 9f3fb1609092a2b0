#include "stitch/mosaic.h"

#include "stitch/coverage.h"

enum { MOST_VOXELS = 1 << 26 };

typedef struct {
    ulm_grid grid;
    float *sums[ULM_IMAGES], *seconds;
} mosaic;

static bool has_images(const ulm_part *part) {
    return part->image_grid.size[0] > 0;
}

static ulm_box voxels_of(const ulm_grid *grid, const ulm_part *part) {
    double span_m[3][2];
    ulm_span_of(&part->image_grid, span_m);
    return ulm_voxels_covering(grid, span_m, &part->pose);
}

/* The lattice of `first`, or a coarser one if that would be too large. */
static ulm_grid grid_for(const ulm_grid *first, const ulm_part *parts, size_t count) {
    for (int coarser = 1;; coarser++) {
        ulm_grid grid = *first;
        ULM_EACH_AXIS (k) {
            grid.step_m[k] *= coarser;
            grid.size[k] = 1;
        }
        for (size_t i = 0; i < count; i++)
            if (has_images(&parts[i]))
                ulm_grid_extend(&grid, voxels_of(&grid, &parts[i]));
        if ((double)grid.size[0] * grid.size[1] * grid.size[2] <= MOST_VOXELS)
            return grid;
    }
}

/* Trilinear, and level beyond the outermost voxels. */
static double value_at(const ulm_grid *grid, const double *image, const double at_m[3]) {
    int low[3];
    double part[3], value = 0;
    ULM_EACH_AXIS (k) {
        const double index =
            CLAMP((at_m[k] - grid->origin_m[k]) / grid->step_m[k], 0, grid->size[k] - 1);
        low[k] = (int)index;
        part[k] = index - low[k];
    }
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        ULM_EACH_AXIS (k)
            weight *= corner >> k & 1 ? part[k] : 1 - part[k];
        if (weight > 0)
            value +=
                weight * image[ulm_box_index(ulm_grid_box(grid), low[0] + (corner & 1),
                                             low[1] + (corner >> 1 & 1), low[2] + (corner >> 2))];
    }
    return value;
}

static void add_images(const mosaic *m, const ulm_part *part,
                       const double *const images[ULM_IMAGES]) {
    double span_m[3][2], at_m[3];
    ulm_span_of(&part->image_grid, span_m);
    const ulm_footprint footprint = ulm_footprint_of(&m->grid, span_m, &part->pose);
    const ulm_box whole = ulm_grid_box(&m->grid),
                  box = ulm_box_overlap(whole, voxels_of(&m->grid, part));
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[0]; x < box.low[0] + box.size[0]; x++) {
            if (ulm_footprint_gap_m(&footprint, (double[]){x, y, z}, at_m) > 0)
                continue;
            const size_t v = ulm_box_index(whole, x, y, z);
            bool seen = false; /* a mosaic is 0 where no probe looked */
            for (int i = 0; i < ULM_IMAGES; i++) {
                const double value = value_at(&part->image_grid, images[i], at_m);
                m->sums[i][v] += (float)(part->seconds * value);
                seen |= value != 0;
            }
            m->seconds[v] += seen ? (float)part->seconds : 0;
        }
}

static ulm_status add_part(const mosaic *m, const ulm_part *part, ulm_error *err) {
    const size_t voxels = ulm_box_voxels(ulm_grid_box(&part->image_grid));
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    g_auto(ulm_rows) power = {0}, envelope = {0};
    ULM_TRY(ulm_result_open(part->path, &file, err));
    if (ulm_h5_read_all(file, ulm_image_names[ULM_POWER_DOPPLER], 1 << 28, &power, err) != ULM_OK ||
        ulm_h5_read_all(file, ulm_image_names[ULM_B_MODE], voxels, &envelope, err) != ULM_OK ||
        power.count != voxels || envelope.count != voxels)
        return ulm_refuse(err, "%s: /images is incomplete, damaged or too large", part->path);
    add_images(
        m, part,
        (const double *[]){[ULM_POWER_DOPPLER] = power.values, [ULM_B_MODE] = envelope.values});
    return ULM_OK;
}

ulm_status ulm_put_mosaics(hid_t file, const ulm_part *parts, size_t count, ulm_error *err) {
    const ulm_part *first = parts;
    while (first < parts + count && !has_images(first))
        first++;
    if (first == parts + count)
        return ULM_OK;
    const ulm_grid grid = grid_for(&first->image_grid, parts, count);
    const size_t voxels = ulm_box_voxels(ulm_grid_box(&grid));
    g_autofree float *all = g_new0(float, (ULM_IMAGES + 1) * voxels);
    const mosaic m = {grid, {all, all + voxels}, all + ULM_IMAGES * voxels};
    for (size_t i = 0; i < count; i++)
        if (has_images(&parts[i]))
            ULM_TRY(add_part(&m, &parts[i], err));
    for (int i = 0; i < ULM_IMAGES; i++)
        for (size_t v = 0; v < voxels; v++)
            m.sums[i][v] /= m.seconds[v] > 0 ? m.seconds[v] : 1;
    return ulm_result_put_images(file, &grid, m.sums, err);
}
