#include "refit/refit.h"

#include "localize/search.h"
#include "refit/follow.h"
#include "refit/ghosts.h"
#include "refit/grow.h"
#include "refit/residual.h"
#include "refit/sweep.h"
#include "refit/trim.h"
#include "refit/uncross.h"
#include "track/link.h"

static void start_paths(const ulm_stage_set *set, double frame_rate_hz, GArray *spots,
                        ulm_paths *paths) {
    const ulm_imaging *imaging = &set->like.calibration->imaging;
    /* Not the user's, whose tracking settings must not change the saved points. */
    const ulm_track_options options = {.max_speed_m_s = 0.12,
                                       .max_gap = 3,
                                       .wavelength_m = imaging->wavelength_m,
                                       .frame_rate_hz = frame_rate_hz};
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    ulm_spots_to_points(imaging, spots, points);
    ulm_gather_all(set->field->comm, points);
    g_array_sort(points, ulm_point_order);
    g_autofree int *previous = g_new(int, points->len + 1);
    ulm_link(ULM_ITEMS(points, ulm_point), (int)points->len, &options, previous);
    ulm_add_paths(set, points, previous, paths);
}

/* Two turns a wavelength, but which way depends on the convention that the volumes were made in. */
static double doppler_sign(const ulm_stage_set *set, const ulm_paths *paths) {
    double complex sums[2] = {0, 0};
    for (guint p = 0, count = 0; p < paths->paths->len; p++)
        for (const ulm_bead *b = ulm_beads_of(paths, p, &count); count-- > 1; b++) {
            const double complex turned = b[1].echo * conjf(b[0].echo);
            const double complex expected =
                ulm_turn(2 * set->voxel[ULM_Z] * (b[1].at[ULM_Z] - b[0].at[ULM_Z]));
            sums[0] += turned * conj(expected) / (cabs(turned) + 1);
            sums[1] += turned * expected / (cabs(turned) + 1);
        }
    return creal(sums[0]) > creal(sums[1]) ? 1 : -1;
}

static void add_beads(const ulm_stage_set *set, const ulm_paths *paths, GArray *spots) {
    const ulm_grid *grid = &set->like.calibration->imaging.grid;
    for (guint p = 0, count = 0; p < paths->paths->len; p++)
        for (const ulm_bead *b = ulm_beads_of(paths, p, &count); count-- > 0; b++) {
            ulm_spot spot = {.amplitude = b->echo, .frame = b->frame, .path = (int)p + 1};
            ULM_EACH_AXIS (k) {
                spot.at[k] = b->measured[k];
                spot.error[k] =
                    sqrt(fmax(1 / b->weight[k] - ulm_square(ULM_LEAST_ERROR / set->voxel[k]), 0));
            }
            const bool heard =
                crealf(b->echo * conjf(b->amplitude)) > 0.3F * ulm_power(b->amplitude);
            if (heard && ulm_spot_is_ours(&spot, ulm_grid_box(grid), grid))
                g_array_append_val(spots, spot);
        }
}

typedef struct {
    ulm_finder *finder;
    ulm_stage_set set;
    ulm_paths paths;
    int sweeps; /* so far */
} refitter;

static void sweep(refitter *r) {
    ulm_sweep_paths(&r->set, &r->paths);
    r->sweeps++;
    if (r->finder->beat) /* how many more there will be is not known */
        r->finder->beat(r->finder->context, 1 - 0.7 * exp(-r->sweeps / 20.0));
}

/* New paths are fitted once before they are judged, and the last sweep tries no new frames. */
static void settle(refitter *r, int sweeps) {
    sweep(r);
    for (int done = 1; done < sweeps; done++) {
        const bool last = done + 1 == sweeps;
        if (!last) {
            ulm_uncross_paths(&r->set, &r->paths);
            ulm_join_paths(&r->set, &r->paths);
            ulm_extend_paths(&r->set, &r->paths);
        }
        sweep(r);
        ulm_trim_paths(&r->set, &r->paths);
        if (done == 1)
            r->set.steady_frames = ulm_steady_frames(&r->set, &r->paths);
        if (done == 1 || last)
            ulm_drop_ghosts(&r->set, false, &r->paths);
    }
}

/* Leaves in `spots` those that no path has taken. */
static void find_more(refitter *r, double frame_rate_hz, GArray *spots) {
    const double worth_a_round = 1.003; /* times the beads before it */
    ulm_stage_set keen = r->set;        /* noise passes this threshold often, but makes no path */
    keen.like.threshold *= 0.65F;
    for (int round = 0; round < 3; round++) {
        const double before = r->paths.beads->len;
        if (round == 0)
            ulm_cut_blends(&r->set, &r->paths);
        ulm_search_residual(&keen, &r->finder->whitener, &r->paths, g_array_set_size(spots, 0));
        ulm_drop_explained(&keen, &r->paths, 0, spots);
        start_paths(&r->set, frame_rate_hz, spots, &r->paths);
        settle(r, 10);
        if (r->paths.beads->len <= worth_a_round * before)
            break;
    }
}

/* Spots that line up have had their chance as a path. The tracker would only join them again. */
static void drop_failed(const ulm_stage_set *set, double frame_rate_hz, GArray *spots) {
    g_auto(ulm_paths) failed = ulm_paths_new();
    start_paths(set, frame_rate_hz, spots, &failed);
    ulm_drop_standing(set, spots);
    ulm_drop_explained(set, &failed, 1, spots);
}

void ulm_refit(ulm_finder *finder, const ulm_tissue *tissue, double frame_rate_hz, GArray *spots,
               GArray *points) {
    const ulm_imaging *imaging = &finder->like.calibration->imaging;
    refitter r = {finder,
                  {finder->whitener.field, tissue, finder->like, .steady_frames = 6},
                  ulm_paths_new()};
    ULM_EACH_AXIS (k)
        r.set.voxel[k] = imaging->grid.step_m[k] / imaging->wavelength_m;
    ulm_whiten_in_place(&finder->whitener);
    start_paths(&r.set, frame_rate_hz, spots, &r.paths);
    sweep(&r);
    r.set.radians_per_voxel = doppler_sign(&r.set, &r.paths) * 4 * M_PI * r.set.voxel[ULM_Z];
    settle(&r, 8);
    if (tissue->count > 0) /* before any search, which would find the filter's negatives */
        ulm_search_residual(&r.set, &finder->whitener, &r.paths, NULL);
    settle(&r, 4);
    find_more(&r, frame_rate_hz, spots);
    ulm_drop_ghosts(&r.set, true, &r.paths);
    settle(&r, 3);
    ulm_drop_explained(&r.set, &r.paths, 8, spots);
    drop_failed(&r.set, frame_rate_hz, spots);
    if (ulm_rank(r.set.field->comm) == 0)
        add_beads(&r.set, &r.paths, spots);
    ulm_spots_to_points(imaging, spots, points);
    ulm_paths_clear(&r.paths);
}
