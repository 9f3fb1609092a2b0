/* Each track gets the smoothing under which its points, with their stated errors, are likeliest. */
#include "track/smooth.h"

#include "base/geometry.h"
#include "track/spline.h"

#include <string.h>

typedef struct {
    const ulm_point *points;
    size_t count;
    double wavelength_m;
    ulm_knot *knots;
    size_t frames;
} smoother;

/* With Cauchy's weights, if there is a fit to find the outliers by. */
static void weigh(const smoother *s, bool fitted) {
    for (const ulm_point *point = s->points; point < s->points + s->count; point++) {
        ulm_knot *knot = &s->knots[point->frame - s->points[0].frame];
        double chi_squared = 0;
        ULM_EACH_AXIS (k) {
            knot->measured[k] = point->position_m[k] / s->wavelength_m;
            knot->weight[k] = 1 / ulm_square(point->error_m[k] / s->wavelength_m + 1e-5);
            chi_squared += knot->weight[k] * ulm_square(knot->measured[k] - knot->smooth[k]);
        }
        ULM_EACH_AXIS (k)
            knot->weight[k] *= fitted ? fmax(1 / (1 + chi_squared / 20), 1e-3) : 1;
    }
}

static double cost_of(const smoother *s, ulm_horizon horizon, ulm_horizon usual) {
    g_autofree ulm_knot *trial = g_memdup2(s->knots, s->frames * sizeof *trial);
    /* A short track says little, and stays near the usual. */
    return ulm_fit_spline(trial, s->frames, horizon) +
           ulm_square(log(horizon.across / usual.across) / 0.5) +
           ulm_square(log(horizon.along / usual.along) / 1.3);
}

static ulm_horizon likeliest(const smoother *s, ulm_horizon usual) {
    ulm_horizon best = usual;
    double least = cost_of(s, best, usual);
    for (int search = 0; search < 4; search++)
        for (int steps = 0; steps < 8; steps++) {
            ulm_horizon tried = best;
            double *frames = search < 2 ? &tried.along : &tried.across;
            *frames *= pow(search < 2 ? 1.5 : 1.25, search % 2 ? 1 : -1);
            const double cost = cost_of(s, tried, usual);
            if (!(cost < least))
                break;
            best = tried;
            least = cost;
        }
    return best;
}

static ulm_horizon horizon_for(const smoother *s, double wavelengths) {
    const double frames = ulm_frames_per_wavelength(s->knots, s->frames);
    if (!isnan(wavelengths))
        return (ulm_horizon){wavelengths * frames, wavelengths * frames};
    return likeliest(s, (ulm_horizon){1.5 * frames, 3.5 * frames});
}

/* The slope of the parabola through the nearest three knots. */
static double slope_at(const smoother *s, size_t index, int axis) {
    const size_t middle = CLAMP(index, 1, MAX(s->frames, 3) - 2);
    const double before = s->knots[middle - 1].smooth[axis], here = s->knots[middle].smooth[axis];
    const double after = s->frames > 2 ? s->knots[middle + 1].smooth[axis] : 2 * here - before;
    return (after - before) / 2 + ((double)index - (double)middle) * (after - 2 * here + before);
}

void ulm_smooth_track(const ulm_point *points, size_t count, int64_t track,
                      const ulm_track_options *options, GArray *rows) {
    const size_t frames = (size_t)(points[count - 1].frame - points[0].frame + 1);
    g_autofree ulm_knot *knots = g_new0(ulm_knot, frames);
    const smoother s = {points, count, options->wavelength_m, knots, frames};
    const double wavelengths = options->smoothing_wavelengths, first = fmin(2 * wavelengths, 2.5);
    weigh(&s, false); /* fmin() passes over the NaN of an automatic length */
    ulm_fit_spline(knots, frames, (ulm_horizon){first, first});
    for (int pass = 0; pass < 3; pass++) {
        weigh(&s, true);
        ulm_fit_spline(knots, frames,
                       horizon_for(&s, pass < 1 ? fmin(wavelengths, 1) : wavelengths));
    }

    g_array_set_size(rows, rows->len + (guint)frames);
    ulm_track_row *added = ULM_ITEMS(rows, ulm_track_row) + rows->len - frames;
    for (size_t i = 0; i < frames; i++) {
        added[i] = (ulm_track_row){track, points[0].frame + (int64_t)i, .predicted = true};
        ULM_EACH_AXIS (k) {
            added[i].position_m[k] = knots[i].smooth[k] * s.wavelength_m;
            added[i].velocity_m_s[k] = slope_at(&s, i, k) * s.wavelength_m * options->frame_rate_hz;
        }
    }
    for (const ulm_point *point = points; point < points + count; point++) {
        added[point->frame - points[0].frame].snr_db = point->snr_db;
        added[point->frame - points[0].frame].predicted = false;
    }
}
