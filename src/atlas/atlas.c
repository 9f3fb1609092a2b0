#include "atlas/atlas.h"

#include "atlas/names.h"
#include "base/points.h"
#include "base/random.h"
#include "storage/nifti.h"

#include <inttypes.h>

enum { MOST_REGIONS = UINT16_MAX, MOST_VOXELS = 1500000000, MOST_SAMPLES = 1 << 24 };

typedef struct {
    double low[3], high[3];
} bounds;

/* Of a box of voxels, after a map from their indices. */
static bounds bounds_of(const int size[3], const ulm_affine *map) {
    bounds b;
    ULM_EACH_AXIS (i) {
        b.low[i] = b.high[i] = map->rows[i][3];
        ULM_EACH_AXIS (k) {
            const double near = -0.5 * map->rows[i][k], far = (size[k] - 0.5) * map->rows[i][k];
            b.low[i] += fmin(near, far);
            b.high[i] += fmax(near, far);
        }
    }
    return b;
}

/* From the grid's indices to the image's world. */
static ulm_affine grid_to_world(const ulm_grid *grid, const ulm_placement *placement) {
    ulm_affine to_mm = {0};
    ULM_EACH_AXIS (k) {
        to_mm.rows[k][k] = 1e3 * grid->step_m[k];
        to_mm.rows[k][3] = 1e3 * grid->origin_m[k];
    }
    return ulm_affine_after(&placement->to_world_mm, &to_mm);
}

static void choose_part(const ulm_nifti *image, const ulm_grid *grid, ulm_atlas *atlas) {
    ulm_affine to_image;
    ulm_affine_invert(&image->to_world_mm, &to_image);
    const ulm_affine to_world = grid_to_world(grid, &atlas->placement), to_mm = ulm_scaling(1e3);
    const ulm_affine from_grid = ulm_affine_after(&to_image, &to_world);
    const ulm_affine from_mm = ulm_affine_after(&to_image, &atlas->placement.to_world_mm);
    const bounds b = bounds_of(grid->size, &from_grid);
    atlas->to_held = ulm_affine_after(&from_mm, &to_mm);
    ULM_EACH_AXIS (k) {
        const int low = (int)fmin(fmax(floor(b.low[k] + 0.5), 0), image->size[k]);
        const int end = (int)fmin(fmax(ceil(b.high[k] + 0.5), low), image->size[k]);
        atlas->held.low[k] = low;
        atlas->held.size[k] = end - low;
        atlas->to_held.rows[k][3] += 0.5 - low;
    }
}

/* Numbers the labels from 1 as they turn up. */
static ulm_status number_of(double value, GHashTable *numbers, uint16_t *number, ulm_error *err) {
    /* Labels that were stored with a scale factor come back slightly off. */
    if (fabs(value - round(value)) > 0.05 || fabs(value) > ULM_LARGEST_LABEL)
        return ulm_refuse(
            err,
            "it holds the value %.12g, but labels are whole numbers: threshold it, or "
            "resample it by nearest neighbour",
            value);
    const int64_t label = isnan(value) ? 0 : llround(value);
    guint found = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &label));
    if (!found && label != 0) {
        found = g_hash_table_size(numbers) + 1;
        if (found > MOST_REGIONS)
            return ulm_refuse(err, "it has more than %d labels", MOST_REGIONS);
        g_hash_table_insert(numbers, g_memdup2(&label, sizeof label), GUINT_TO_POINTER(found));
    }
    *number = (uint16_t)found;
    return ULM_OK;
}

static int label_order(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_region *)a)->label, ((const ulm_region *)b)->label);
}

int ulm_atlas_find(const ulm_atlas *atlas, int64_t label) {
    const ulm_region *found = bsearch(&(ulm_region){label}, atlas->regions,
                                      (size_t)atlas->n_regions, sizeof *found, label_order);
    return found ? (int)(found - atlas->regions) : -1;
}

static void list_regions(GHashTable *numbers, ulm_atlas *atlas) {
    guint count = 0;
    g_autofree gpointer *labels = g_hash_table_get_keys_as_array(numbers, &count);
    g_autofree uint16_t *sorted = g_new0(uint16_t, count + 1);
    atlas->n_regions = (int)count;
    atlas->regions = g_new0(ulm_region, count + 1);
    for (guint i = 0; i < count; i++) {
        const int64_t label = *(int64_t *)labels[i];
        atlas->regions[i] = (ulm_region){label, g_strdup_printf("%" PRId64, label)};
    }
    qsort(atlas->regions, count, sizeof *atlas->regions, label_order);
    for (guint i = 0; i < count; i++)
        sorted[GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &atlas->regions[i].label))] =
            (uint16_t)(i + 1);
    for (size_t i = 0; i < ulm_box_voxels(atlas->held); i++)
        atlas->voxels[i] = sorted[atlas->voxels[i]];
}

static ulm_status read_labels(ulm_nifti *image, ulm_atlas *atlas, ulm_error *err) {
    const ulm_box held = ulm_box_voxels(atlas->held) ? atlas->held : (ulm_box){0};
    const size_t length = (size_t)held.size[0];
    if (ulm_box_voxels(held) > MOST_VOXELS)
        return ulm_refuse(err, "it has more than %d voxels around the result", MOST_VOXELS);
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree double *values = g_new(double, length);
    uint16_t *number = atlas->voxels = g_new0(uint16_t, ulm_box_voxels(held) + 1);
    ULM_EACH_ROW (held, y, z) {
        ULM_TRY(ulm_nifti_read(image, (int[]){held.low[0], y, z}, length, values, err));
        for (size_t x = 0; x < length; x++, number++)
            if (x > 0 && values[x] == values[x - 1])
                *number = number[-1];
            else
                ULM_TRY(number_of(values[x], numbers, number, err));
    }
    list_regions(numbers, atlas);
    return ulm_nifti_check(image, err);
}

/* Counts the grid's voxels by their centres. A large grid is cut into cells, with one voxel drawn
 * from each: a regular choice would beat against the image's own voxels. */
static bool measure_volumes(const ulm_grid *grid, ulm_atlas *atlas) {
    ulm_box cells = ulm_grid_box(grid);
    int edge = 1;
    while (ulm_box_voxels(cells) > MOST_SAMPLES) {
        edge++;
        ULM_EACH_AXIS (k)
            cells.size[k] = (grid->size[k] + edge - 1) / edge;
    }
    ulm_random random = {0};
    bool any = false;
    ULM_EACH_ROW (cells, y, z)
        for (int x = 0; x < cells.size[0]; x++) {
            const uint64_t bits = ulm_random_bits(&random);
            double position_m[3], volume_m3 = 1;
            ULM_EACH_AXIS (k) {
                const int low = edge * (int[]){x, y, z}[k], size = MIN(edge, grid->size[k] - low);
                const int drawn = (int)(((bits >> 16 * k & 0xFFFF) * (uint64_t)size) >> 16);
                position_m[k] = ulm_grid_at(grid, k, low + drawn);
                volume_m3 *= size * grid->step_m[k];
            }
            const int region = ulm_atlas_region_at(atlas, position_m);
            if (region >= 0)
                atlas->regions[region].volume_m3 += volume_m3;
            any |= region >= 0;
        }
    return any;
}

static ulm_status refuse_miss(const ulm_nifti *image, const ulm_grid *grid, const ulm_atlas *atlas,
                              ulm_error *err) {
    const ulm_affine to_world = grid_to_world(grid, &atlas->placement);
    const bounds both[] = {bounds_of(image->size, &image->to_world_mm),
                           bounds_of(grid->size, &to_world)};
    char spans[2][128];
    for (int i = 0; i < 2; i++) {
        const double *low = both[i].low, *high = both[i].high;
        g_snprintf(spans[i], sizeof spans[i], "x %.4g to %.4g, y %.4g to %.4g, z %.4g to %.4g mm",
                   low[0], high[0], low[1], high[1], low[2], high[2]);
    }
    return ulm_refuse(err,
                      "none of its regions meets the result. The image spans %s, and in it the "
                      "result spans %s: place it with regions.orientation, regions.affine or "
                      "regions.landmarks",
                      spans[0], spans[1]);
}

static ulm_status read_image(const char *path, const ulm_grid *grid, ulm_nifti *image,
                             ulm_atlas *atlas, ulm_error *err) {
    ULM_TRY(ulm_nifti_open(path, image, err));
    choose_part(image, grid, atlas);
    ULM_TRY(read_labels(image, atlas, err));
    return measure_volumes(grid, atlas) ? ULM_OK : refuse_miss(image, grid, atlas, err);
}

ulm_status ulm_atlas_load(const ulm_atlas_options *options, const ulm_grid *grid, ulm_atlas *atlas,
                          ulm_error *err) {
    *atlas = (ulm_atlas){0};
    if (!options->labels_path && (options->names_path || options->orientation ||
                                  options->affine_path || options->landmarks_path))
        return ulm_refuse(err, "the other keys of regions need regions.labels");
    ULM_TRY(ulm_place(options, &atlas->placement, err));
    if (!options->labels_path)
        return ULM_OK;
    const char *path = *options->labels_path;
    g_auto(ulm_nifti) image = {0};
    ULM_TRY(ulm_error_at(read_image(path, grid, &image, atlas, err), path, err));
    if (!options->names_path)
        return ULM_OK;
    return ulm_name_regions(*options->names_path, image.datatype == ULM_NIFTI_FLOAT32, atlas, err);
}

void ulm_atlas_clear(ulm_atlas *atlas) {
    for (int i = 0; i < atlas->n_regions; i++)
        g_free(atlas->regions[i].name);
    g_free(atlas->regions);
    g_free(atlas->voxels);
    *atlas = (ulm_atlas){0};
}
