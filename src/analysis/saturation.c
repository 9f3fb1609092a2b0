#include "analysis/quality.h"
#include "base/json.h"
#include "base/random.h"
#include "map/map.h"
#include "parallel/world.h"

/* A large study is judged on a fixed random share of its voxels. */
enum { STEPS = 64, ROWS_IN_FULL = 1 << 19 };

typedef struct {
    const ulm_track_source *source;
    uint64_t one_in;          /* a power of 2 */
    GArray *crossed, *visits; /* each visit is a voxel times STEPS, plus the step of time */
} census;

static void note_visits(void *context, const ulm_track *track) {
    const census *c = context;
    const ulm_result_frame *frame = &c->source->frames[track->rows[track->count / 2].frame];
    const uint64_t step =
        MIN(frame->used_before * STEPS / MAX(c->source->used_frames, 1), STEPS - 1);
    ulm_track_voxels(&c->source->map_grid, track->rows, track->count, c->crossed);
    for (guint i = 0; i < c->crossed->len; i++) {
        const uint64_t voxel = g_array_index(c->crossed, uint64_t, i);
        if ((ulm_random_bits(&(ulm_random){voxel}) & (c->one_in - 1)) == 0)
            g_array_append_vals(c->visits, &(uint64_t){voxel * STEPS + step}, 1);
    }
}

static uint64_t voxel_of(const void *visit, const void *unused) {
    (void)unused;
    return *(const uint64_t *)visit / STEPS;
}

typedef struct {
    double plateau, lifetime; /* the second in steps */
} growth;

/* plateau (1 - exp(-t / lifetime)), by least squares. NaN if the curve does not yet bend. */
static growth fit_growth(const double filled[STEPS]) {
    const int trials = 1000;
    growth best = {NAN, NAN};
    double most_explained = 0;
    for (int trial = 0; trial <= trials; trial++) {
        const double lifetime = 10 * STEPS * pow(1e-4, (double)trial / trials);
        const double decay = exp(-1 / lifetime);
        double product = 0, norm = 0, left = 1;
        for (int s = 0; s < STEPS; s++) {
            left *= decay;
            product += (1 - left) * filled[s];
            norm += ulm_square(1 - left);
        }
        if (product * product / norm > most_explained) {
            most_explained = product * product / norm;
            best = trial > 0 ? (growth){product / norm, lifetime} : best;
        }
    }
    return best;
}

ulm_status ulm_find_saturation(const ulm_track_source *source, json_t *findings, ulm_error *err) {
    g_autoptr(GArray) crossed = ULM_ARRAY(uint64_t), visits = ULM_ARRAY(uint64_t);
    census c = {source, 1, crossed, visits};
    while (c.one_in * ROWS_IN_FULL < source->rows)
        c.one_in *= 2;
    ULM_TRY(ulm_each_track(source, note_visits, NULL, &c, err));
    g_autoptr(GArray) mine = ulm_deal_by(source->comm, visits, voxel_of, NULL);
    g_array_sort(mine, ulm_order_numbers);
    const uint64_t *all = ULM_ITEMS(mine, uint64_t);
    double filled[STEPS] = {0};
    for (guint i = 0; i < mine->len; i++)
        filled[all[i] % STEPS] += i == 0 || all[i] / STEPS != all[i - 1] / STEPS;
    ulm_sum(source->comm, filled, STEPS);
    const double share = (double)c.one_in / (double)ulm_box_voxels(ulm_grid_box(&source->map_grid));
    for (int s = 0; s < STEPS; s++)
        filled[s] = filled[s] * share + (s > 0 ? filled[s - 1] : 0);

    const growth fit = fit_growth(filled);
    const double step_s = ulm_used_seconds(source) / STEPS;
    json_t *found = ulm_json_group(findings, "saturation");
    ulm_json_put(found, "reached", -expm1(-STEPS / fit.lifetime));
    ulm_json_put(found, "time_to_90_percent_s", log(10) * fit.lifetime * step_s);
    for (int s = 0; s <= STEPS; s++) {
        ulm_json_append(found, "time_s", s * step_s);
        ulm_json_append(found, "filled", s > 0 ? filled[s - 1] : 0);
        ulm_json_append(found, "fitted", -fit.plateau * expm1(-s / fit.lifetime));
    }
    return ULM_OK;
}
