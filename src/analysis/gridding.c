/* PALA's index (Heiles et al. 2022), on a map of the points ten times finer than the volumes. Its
 * power spectrum summed onto an axis is the sum of the spectra of the lines along that axis, so no
 * map is made, and a large study is judged on a fixed random share of its lines. */
#include "analysis/quality.h"
#include "base/json.h"
#include "base/random.h"
#include "parallel/world.h"

enum { FINER = 10, HARMONICS = 2, REACH = 5, BINS = 2 * REACH + 1 };
enum { POINTS_IN_FULL = 1 << 18, BATCH = 1 << 16, PLACE_BITS = 20 };

static const ulm_column position_column = {"localizations/position", ULM_COLUMN_FLOAT64, 3};
static const ulm_table positions_table = {&position_column, 1, sizeof(double[3])};

static bool is_judged(const ulm_grid *grid, int axis) {
    return grid->size[axis] > REACH && FINER * grid->size[axis] < 1 << PLACE_BITS;
}

/* An entry is its line's name, which ends with the axis, and then its place on that line. */
static void note_point(const ulm_grid *grid, const double position_m[3], uint64_t one_in,
                       GArray *entries) {
    uint64_t at[3];
    ULM_EACH_AXIS (k) {
        const double fine = FINER * ((position_m[k] - grid->origin_m[k]) / grid->step_m[k] + 0.5);
        if (!(fine >= 0 && fine + 0.5 < FINER * grid->size[k]))
            return;
        at[k] = (uint64_t)lround(fine);
    }
    ULM_EACH_AXIS (k) {
        const uint64_t line = (at[(k + 1) % 3] << PLACE_BITS | at[(k + 2) % 3]) << 2 | (uint64_t)k;
        if (is_judged(grid, k) && ulm_random_bits(&(ulm_random){line}) % one_in == 0)
            g_array_append_vals(entries, &(uint64_t){line << PLACE_BITS | at[k]}, 1);
    }
}

static ulm_status read_points(const ulm_track_source *source, GArray *entries, ulm_error *err) {
    const size_t total = ulm_table_rows(source->file, &positions_table);
    const size_t me = (size_t)ulm_rank(source->comm), ranks = (size_t)ulm_ranks(source->comm);
    g_autoptr(GArray) points = ULM_ARRAY(double[3]);
    for (size_t first = me * BATCH; first < total; first += ranks * BATCH) {
        ULM_TRY(ulm_table_read_part(source->file, &positions_table, first,
                                    MIN(BATCH, total - first), g_array_set_size(points, 0), err));
        for (size_t i = 0; i < points->len; i++)
            note_point(&source->image_grid, ULM_ITEMS(points, double) + 3 * i,
                       ulm_divide_up(total, POINTS_IN_FULL), entries);
    }
    return ULM_OK;
}

static uint64_t line_of(const void *entry, const void *unused) {
    (void)unused;
    return ulm_random_bits(&(ulm_random){*(const uint64_t *)entry >> PLACE_BITS});
}

static void add_line(const ulm_grid *grid, const uint64_t *entries, size_t count,
                     double power[3][HARMONICS][BINS]) {
    const size_t axis = entries[0] >> PLACE_BITS & 3;
    double complex sums[HARMONICS][BINS] = {0};
    for (size_t i = 0; i < count; i++) {
        /* From the line's first point, which changes no power and spares the lone ones' sines. */
        const double voxels = (double)(entries[i] - entries[0]) / FINER;
        const double complex bin = i > 0 ? ulm_turn(voxels / grid->size[axis]) : 1;
        for (int h = 0; h < HARMONICS; h++) {
            double complex wave =
                i > 0 ? ulm_turn(voxels * (h + 1 - (double)REACH / grid->size[axis])) : 1;
            for (int b = 0; b < BINS; b++, wave *= bin)
                sums[h][b] += wave;
        }
    }
    for (int h = 0; h < HARMONICS; h++)
        for (int b = 0; b < BINS; b++)
            power[axis][h][b] += creal(sums[h][b] * conj(sums[h][b]));
}

ulm_status ulm_find_gridding(const ulm_track_source *source, json_t *findings, ulm_error *err) {
    if (ulm_h5_has(source->file, "positions")) /* stitched from several grids */
        return ULM_OK;
    g_autoptr(GArray) entries = ULM_ARRAY(uint64_t);
    ULM_TRY(ulm_agree(source->comm,
                      ulm_error_at(read_points(source, entries, err), source->path, err), err));
    g_autoptr(GArray) mine = ulm_deal_by(source->comm, entries, line_of, NULL);
    g_array_sort(mine, ulm_order_numbers);
    const uint64_t *all = ULM_ITEMS(mine, uint64_t);
    double power[3][HARMONICS][BINS] = {0}, ratios = 0, axes = 0;
    for (size_t first = 0, end = 0; first < mine->len; first = end) {
        while (end < mine->len && all[end] >> PLACE_BITS == all[first] >> PLACE_BITS)
            end++;
        add_line(&source->image_grid, all + first, end - first, power);
    }
    ulm_sum(source->comm, (double *)power, sizeof power / sizeof(double));
    ULM_EACH_AXIS (k) {
        axes += is_judged(&source->image_grid, k);
        for (int h = 0; h < HARMONICS && is_judged(&source->image_grid, k); h++) {
            const double *p = &power[k][h][REACH];
            ratios +=
                fmax(fmax(p[-1], p[0]), p[1]) * 6 / (p[-5] + p[-4] + p[-3] + p[3] + p[4] + p[5]);
        }
    }
    ulm_json_put(findings, "gridding_index_db", 20 * log10(ratios / axes));
    return ULM_OK;
}
