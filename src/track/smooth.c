/* Minimizes, for each axis, sum w (p - measured)^2 + H^6 |third differences|^2
 * + 0.05 H^4 |second differences|^2, where H is the frames that the bubble takes to travel the
 * smoothing length. Third differences leave a steady bend alone. */
#include "track/smooth.h"

#include "base/geometry.h"

void dpbsv_(const char *triangle, const int *n, const int *bands, const int *sides, double *matrix,
            const int *matrix_rows, double *side, const int *side_rows, int *info,
            size_t triangle_length);

enum { BANDS = 3, REWEIGHTINGS = 3 };

typedef struct {
    const ulm_point *points;
    size_t count;
    ulm_track_row *rows;
    int frames;
    double *trust; /* per point: lowered for outliers */
} smoother;

static void penalize(double *matrix, int frames, const double *stencil, int length, double weight) {
    for (int first = 0; first + length <= frames; first++)
        for (int j = 0; j < length; j++)
            for (int i = j; i < length; i++)
                matrix[(first + j) * (BANDS + 1) + i - j] += weight * stencil[i] * stencil[j];
}

static void solve_axis(const smoother *s, int axis, double horizon) {
    g_autofree double *matrix = g_new0(double, (BANDS + 1) * (size_t)s->frames);
    g_autofree double *side = g_new0(double, (size_t)s->frames);
    const double start_m = s->points[0].position_m[axis];
    double mean_weight = 0;
    for (size_t i = 0; i < s->count; i++) {
        const ulm_point *point = &s->points[i];
        const int64_t row = point->frame - s->points[0].frame;
        const double weight = s->trust[i] / (ulm_square(point->error_m[axis]) + 1e-18);
        matrix[row * (BANDS + 1)] = weight;
        side[row] = weight * (point->position_m[axis] - start_m);
        mean_weight += weight / (double)s->count;
    }
    penalize(matrix, s->frames, (double[]){-1, 3, -3, 1}, 4, mean_weight * pow(horizon, 6));
    penalize(matrix, s->frames, (double[]){1, -2, 1}, 3,
             mean_weight * (0.05 * pow(horizon, 4) + 1e-9)); /* the least that fills gaps */
    int info = 0;
    dpbsv_("L", &s->frames, &(int){BANDS}, &(int){1}, matrix, &(int){BANDS + 1}, side, &s->frames,
           &info, 1);
    g_assert(info == 0); /* two points fix a line, which is all that the penalties leave free */
    for (int row = 0; row < s->frames; row++)
        s->rows[row].position_m[axis] = start_m + side[row];
}

static void differentiate(const smoother *s, double frame_rate_hz) {
    for (int row = 0; row < s->frames; row++)
        ULM_EACH_AXIS (k) {
            /* The slope of the parabola through the nearest three rows. */
            const int middle = CLAMP(row, 1, MAX(s->frames - 2, 1));
            const double before = s->rows[middle - 1].position_m[k],
                         here = s->rows[middle].position_m[k];
            const double after =
                s->frames > 2 ? s->rows[middle + 1].position_m[k] : 2 * here - before;
            s->rows[row].velocity_m_s[k] =
                ((after - before) / 2 + (row - middle) * (after - 2 * here + before)) *
                frame_rate_hz;
        }
}

static double horizon_for(const smoother *s, const ulm_track_options *options) {
    double speed_m_s = 0;
    for (int row = 0; row < s->frames; row++)
        speed_m_s += ulm_length(s->rows[row].velocity_m_s) / s->frames;
    const double step = speed_m_s / options->frame_rate_hz / options->wavelength_m;
    return options->smoothing_wavelengths / fmax(step, 0.1);
}

/* Cauchy's weights. */
static void reweigh(const smoother *s) {
    for (size_t i = 0; i < s->count; i++) {
        const ulm_point *point = &s->points[i];
        const double *smoothed_m = s->rows[point->frame - s->points[0].frame].position_m;
        double chi_squared = 0;
        ULM_EACH_AXIS (k)
            chi_squared +=
                ulm_square((point->position_m[k] - smoothed_m[k]) / (point->error_m[k] + 1e-9));
        s->trust[i] = fmax(1 / (1 + chi_squared / 12), 1e-3);
    }
}

void ulm_smooth_track(const ulm_point *points, size_t count, int64_t track,
                      const ulm_track_options *options, GArray *rows) {
    const int frames = (int)(points[count - 1].frame - points[0].frame + 1);
    g_array_set_size(rows, rows->len + (guint)frames);
    g_autofree double *trust = g_new(double, count);
    const smoother s = {points, count, ULM_ITEMS(rows, ulm_track_row) + rows->len - frames, frames,
                        trust};
    for (int row = 0; row < frames; row++)
        s.rows[row] = (ulm_track_row){track, points[0].frame + row, .predicted = true};
    for (size_t i = 0; i < count; i++) {
        ulm_track_row *row = &s.rows[points[i].frame - points[0].frame];
        row->snr_db = points[i].snr_db;
        row->predicted = false;
        trust[i] = 1;
    }
    for (int pass = 0; pass < REWEIGHTINGS; pass++) {
        const double horizon = pass ? horizon_for(&s, options) : 2 * options->smoothing_wavelengths;
        ULM_EACH_AXIS (k)
            solve_axis(&s, k, horizon);
        differentiate(&s, options->frame_rate_hz);
        reweigh(&s);
    }
}
