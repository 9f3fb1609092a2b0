#include "compare/sensitivity.h"

#include "base/points.h"
#include "base/random.h"
#include "parallel/world.h"

#include <string.h>

enum { BATCH = 1 << 18, USUAL_TILES = 2048, USUAL_POINTS = 20000000, MOST_MEASURED = 1 << 20 };

typedef struct {
    MPI_Comm comm;
    const ulm_grid *grid;
    const ulm_sensitivity_options *options;
    ulm_density density;
    GArray *tiles;  /* of uint64_t: those that are measured, in order */
    GArray *points; /* of ulm_tile_point, for this rank's tiles */
} study;

static void study_clear(study *s) {
    ulm_density_clear(&s->density);
    g_array_unref(s->tiles);
    g_array_unref(s->points);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(study, study_clear)

/* Every figure is a mean over voxels, so a sample of the tiles estimates it. */
static ulm_status choose_tiles(study *s, size_t points, ulm_error *err) {
    const double all = (double)ulm_box_voxels(ulm_all_tiles(s->grid));
    const double usual = fmin(USUAL_TILES / all, USUAL_POINTS / (double)points);
    const double share = isnan(s->options->sample) ? usual : s->options->sample;
    if (all * fmin(share, 1) > MOST_MEASURED)
        return ulm_refuse(err,
                          "the map has %.0f tiles: lower map.sample_percent to measure at "
                          "most %d",
                          all, MOST_MEASURED);
    ulm_random random = ulm_random_stream((uint64_t)s->options->seed, 1);
    /* One from each run of tiles. */
    const size_t count = (size_t)ceil(all * fmin(share, 1));
    for (size_t i = 0; i < count; i++) {
        const size_t first = ulm_share((size_t)all, i, count);
        const uint64_t tile =
            first + ulm_random_bits(&random) % (ulm_share((size_t)all, i + 1, count) - first);
        g_array_append_val(s->tiles, tile);
    }
    return ULM_OK;
}

/* Counts the point, and gives it to each measured tile that it reaches. */
static void place(study *s, size_t row, const double position_m[3], GArray *placed) {
    const int reach = ULM_POINT_REACH + ULM_WINDOW_REACH;
    ulm_tile_point point = {0};
    ulm_box voxel = {.size = {1, 1, 1}};
    ULM_EACH_AXIS (k) {
        const double at = (position_m[k] - s->grid->origin_m[k]) / s->grid->step_m[k];
        point.at[k] = s->grid->size[k] > 1 && fabs(at) < 1e9 ? (float)at : 0;
        if (!(fabs(at) < 1e9 && point.at[k] >= -0.5F &&
              point.at[k] + 0.5F < (float)s->grid->size[k]))
            return;
        voxel.low[k] = (int)(point.at[k] + 0.5F);
    }
    s->density.counts[ulm_density_cell_at(&s->density, voxel.low[0], voxel.low[1], voxel.low[2])]++;
    ulm_random random = ulm_random_stream((uint64_t)s->options->seed, 4 * row);
    const double steps = s->options->steps;
    point.lasts = (uint32_t)fmin(ulm_uniform(&random, 0, steps / s->options->most_errors), steps);
    const ulm_box all = ulm_all_tiles(s->grid);
    const ulm_box near = ulm_cubes_over(s->grid, ulm_box_grow(voxel, (int[]){reach, reach, reach}),
                                        ULM_MAP_TILE_EDGE);
    ULM_EACH_ROW (near, y, z)
        for (int x = near.low[0]; x < near.low[0] + near.size[0]; x++)
            if (g_array_binary_search(s->tiles, &(uint64_t){ulm_box_index(all, x, y, z)},
                                      ulm_order_numbers, &point.tile))
                g_array_append_val(placed, point);
}

static uint64_t tile_of(const void *point, const void *unused) {
    (void)unused;
    return ((const ulm_tile_point *)point)->tile;
}

/* Within a tile any fixed order will do: it fixes the rounding of the sums. */
static int by_tile(const void *a, const void *b) {
    const int order = ULM_ORDER(tile_of(a, NULL), tile_of(b, NULL));
    return order ? order : memcmp(a, b, sizeof(ulm_tile_point));
}

static ulm_status share_points(study *s, const ulm_point_reader *reader, ulm_error *err) {
    const size_t ranks = (size_t)ulm_ranks(s->comm), me = (size_t)ulm_rank(s->comm);
    for (size_t round = 0; round < reader->count; round += ranks * BATCH) {
        g_autoptr(GArray) positions = ULM_ARRAY(double[3]), placed = ULM_ARRAY(ulm_tile_point);
        const size_t first = MIN(round + me * BATCH, reader->count);
        const size_t count = MIN(BATCH, reader->count - first);
        ULM_TRY(
            ulm_agree(s->comm, reader->read(reader->context, first, count, positions, err), err));
        for (size_t i = 0; i < count; i++)
            place(s, first + i, ULM_ITEMS(positions, double) + 3 * i, placed);
        g_autoptr(GArray) owned = ulm_deal_by(s->comm, placed, tile_of, NULL);
        g_array_append_vals(s->points, owned->data, owned->len);
    }
    g_array_sort(s->points, by_tile);
    ulm_sum(s->comm, s->density.counts, ulm_box_voxels(s->density.cells));
    return ULM_OK;
}

/* Draws this rank's tiles, and measures them unless `total` is NULL. They are summed in their own
 * order, whichever rank had them. */
static void visit_tiles(const study *s, double peaks[ULM_ZONES], const ulm_progress *progress,
                        ulm_damage *total) {
    enum { NUMBERS = sizeof(ulm_damage) / sizeof(double), TILES_PER_TURN = 64 };
    g_autoptr(ulm_injector) injector = ulm_injector_new(s->grid, &s->density, s->options);
    const size_t ranks = (size_t)ulm_ranks(s->comm), me = (size_t)ulm_rank(s->comm);
    const double range = s->options->range == ULM_RANGE_OF_PEAK ? peaks[ULM_FIELD] : 1;
    const ulm_tile_point *points = ULM_ITEMS(s->points, ulm_tile_point);
    for (size_t turn = 0, end = 0; turn < s->tiles->len; turn += ranks * TILES_PER_TURN) {
        const size_t count = MIN(ranks * TILES_PER_TURN, s->tiles->len - turn);
        g_autofree ulm_damage *each = g_new0(ulm_damage, count);
        for (size_t i = me; i < count; i += ranks) {
            const size_t first = end;
            while (end < s->points->len && points[end].tile == turn + i)
                end++;
            const ulm_map_tile tile = ulm_tile_at(s->grid, ULM_ITEMS(s->tiles, uint64_t)[turn + i]);
            ulm_injector_draw(injector, tile, end > first ? points + first : NULL, end - first,
                              peaks);
            if (total)
                each[i] = ulm_injector_measure(injector, fmax(range, 1));
        }
        if (!total)
            continue;
        ulm_sum(s->comm, (double *)each, count * NUMBERS);
        for (size_t i = 0; i < count * NUMBERS; i++)
            ((double *)total)[i % NUMBERS] += ((double *)each)[i];
        ulm_progress_report(progress, (double)(turn + count) / s->tiles->len);
    }
}

static void conclude(const study *s, const ulm_damage *damage, const double peaks[ULM_ZONES],
                     ulm_sensitivity_findings *f) {
    const ulm_density *d = &s->density;
    *f = (ulm_sensitivity_findings){*s->grid, d->bandwidth_m,
                                    damage->voxels[ULM_FIELD] / d->voxels[ULM_FIELD],
                                    s->options->steps};
    for (ulm_zone zone = 0; zone < ULM_ZONES; zone++) {
        const double voxels = damage->voxels[zone], vessels = damage->vessel_voxels[zone];
        f->zones[zone].points = d->points[zone];
        f->zones[zone].volume_share = d->voxels[zone] / d->voxels[ULM_FIELD];
        f->zones[zone].vessel_share = vessels / voxels;
        f->zones[zone].peak = peaks[zone];
        for (int step = 0; step <= f->steps; step++)
            for (ulm_error_kind kind = 0; kind < ULM_ERROR_KINDS; kind++) {
                double(*curves)[ULM_MOST_RATE_STEPS + 1] = f->zones[zone].curves[kind];
                f->percent[step] = 100 * s->options->most_errors * step / f->steps;
                curves[ULM_SSIM][step] = 1 - damage->at[kind][step][zone].loss / voxels;
                curves[ULM_VESSEL_SSIM][step] =
                    1 - damage->at[kind][step][zone].vessel_loss / vessels;
                curves[ULM_PSNR_DB][step] = 10 * log10(ulm_square(peaks[zone]) * voxels /
                                                       damage->at[kind][step][zone].squares);
            }
    }
}

ulm_status ulm_study_errors(MPI_Comm comm, const ulm_point_reader *points, const ulm_grid *grid,
                            const ulm_sensitivity_options *options, const ulm_listener *listener,
                            ulm_sensitivity_findings *findings, ulm_error *err) {
    g_auto(study) s = {comm,
                       grid,
                       options,
                       ulm_density_new(grid, options->bandwidth_m, MAX(points->count, 1)),
                       ULM_ARRAY(uint64_t),
                       ULM_ARRAY(ulm_tile_point)};
    ULM_TRY(choose_tiles(&s, points->count, err));
    ULM_TRY(share_points(&s, points, err));
    ulm_density_split(&s.density, grid, options->dense_share);
    double peaks[ULM_ZONES] = {0};
    ulm_damage damage = {0};
    const ulm_progress progress = ulm_progress_begin(listener, "injecting errors");
    if (options->range == ULM_RANGE_OF_PEAK) {
        visit_tiles(&s, peaks, NULL, NULL);
        MPI_Allreduce(MPI_IN_PLACE, peaks, ULM_ZONES, MPI_DOUBLE, MPI_MAX, comm);
    }
    visit_tiles(&s, peaks, &progress, &damage);
    MPI_Allreduce(MPI_IN_PLACE, peaks, ULM_ZONES, MPI_DOUBLE, MPI_MAX, comm);
    conclude(&s, &damage, peaks, findings);
    return ULM_OK;
}
