/* The classical localizers: each peak is refined alone, from the magnitudes in a window round it.
 */
#include "base/numeric.h"
#include "base/points.h"
#include "localize/localizer.h"

typedef struct {
    const ulm_frame *frame;
    int centre[3], reach[3];
} window;

/* Gives the bubble's offset from the window's centre, or false. */
typedef bool refiner(const window *w, double offset[3]);

static float complex value_at(const window *w, int x, int y, int z) {
    return w->frame->volume[ulm_canvas_index(&w->frame->sites->canvas, w->centre[0] + x,
                                             w->centre[1] + y, w->centre[2] + z)];
}

static ulm_box window_box(const window *w) {
    return ulm_box_grow((ulm_box){.size = {1, 1, 1}}, w->reach);
}

/* Weighted by power, not magnitude, so that little of the spot is lost outside the window. */
static bool centroid(const window *w, double offset[3]) {
    const ulm_box box = window_box(w);
    double total = 0;
    ULM_EACH_ROW (box, y, z)
        for (int x = -w->reach[ULM_X]; x <= w->reach[ULM_X]; x++) {
            const double weight = fmax(ulm_power(value_at(w, x, y, z)) - 1, 0);
            offset[0] += weight * x;
            offset[1] += weight * y;
            offset[2] += weight * z;
            total += weight;
        }
    ULM_EACH_AXIS (k)
        offset[k] /= total;
    return total > 0;
}

/* The gradient of the log magnitude, and the least magnitude, in the cube of eight voxels from
 * (x, y, z). On a Gaussian that gradient is exact. */
static double cube_gradient(const window *w, int x, int y, int z, double gradient[3]) {
    double least = INFINITY;
    for (int corner = 0; corner < 8; corner++) {
        int step[3];
        ULM_EACH_AXIS (k)
            step[k] = w->reach[k] ? corner >> k & 1 : 0;
        const float power = ulm_power(value_at(w, x + step[0], y + step[1], z + step[2]));
        const double level = logf(power + 1e-6F);
        least = fmin(least, power);
        ULM_EACH_AXIS (k)
            gradient[k] += corner >> k & 1 ? level : -level;
    }
    return sqrt(least);
}

/* The point nearest to all the lines along the gradients (Parthasarathy 2012), in coordinates that
 * make the PSF round. */
static bool radial_symmetry(const window *w, double offset[3]) {
    const double *width = w->frame->calibration->optics.width;
    ulm_box cubes = window_box(w);
    ULM_EACH_AXIS (k)
        cubes.size[k] = MAX(cubes.size[k] - 1, 1);
    double normal[9] = {1e-9, 0, 0, 0, 1e-9, 0, 0, 0, 1e-9};
    ULM_EACH_ROW (cubes, y, z)
        for (int x = cubes.low[ULM_X]; x < cubes.low[ULM_X] + cubes.size[ULM_X]; x++) {
            double gradient[3] = {0}, at[3] = {x, y, z};
            const double magnitude = cube_gradient(w, x, y, z, gradient);
            ULM_EACH_AXIS (k) {
                gradient[k] *= width[k];
                at[k] = w->reach[k] ? (at[k] + 0.5) / width[k] : 0;
            }
            const double weight = magnitude * magnitude, length2 = ulm_dot(gradient, gradient);
            for (int i = 0; i < 9; i++) {
                const double across =
                    (i / 3 == i % 3) * length2 - gradient[i / 3] * gradient[i % 3];
                normal[i] += weight * across;
                offset[i / 3] += weight * across * at[i % 3];
            }
        }
    if (!ulm_cholesky(3, normal))
        return false;
    ulm_cholesky_solve(3, normal, offset);
    ULM_EACH_AXIS (k)
        offset[k] *= width[k];
    return true;
}

/* Least squares on the log magnitudes, weighted by their power, for a centre and three widths. */
static bool gaussian(const window *w, double offset[3]) {
    enum { TERMS = 7 };
    const ulm_box box = window_box(w);
    double normal[TERMS * TERMS] = {0}, fit[TERMS] = {0};
    ULM_EACH_ROW (box, y, z)
        for (int x = -w->reach[ULM_X]; x <= w->reach[ULM_X]; x++) {
            const double power = ulm_power(value_at(w, x, y, z));
            const double terms[TERMS] = {x, y, z, x * x, y * y, z * z, 1};
            for (int i = 0; i < TERMS; i++) {
                fit[i] += power * power * terms[i] * log(power + 1e-6);
                for (int j = 0; j <= i; j++)
                    normal[i * TERMS + j] += power * power * terms[i] * terms[j] + (i == j) * 1e-9;
            }
        }
    bool peaked = ulm_cholesky(TERMS, normal);
    ulm_cholesky_solve(TERMS, normal, fit);
    ULM_EACH_AXIS (k) {
        offset[k] = w->reach[k] ? -0.5 * fit[k] / fit[3 + k] : 0;
        peaked &= w->reach[k] == 0 || fit[3 + k] < 0;
    }
    return peaked;
}

/* Of the magnitudes with a Gaussian of the PSF's widths, centred `shift` voxels along an axis. */
static double correlation_at(const window *w, int axis, int shift) {
    const ulm_box box = window_box(w);
    const int moved[3] = {shift * (axis == 0), shift * (axis == 1), shift * (axis == 2)};
    double product = 0, data = 0, model = 0;
    ULM_EACH_ROW (box, y, z)
        for (int x = -w->reach[ULM_X]; x <= w->reach[ULM_X]; x++) {
            const double power = ulm_power(value_at(w, x + moved[0], y + moved[1], z + moved[2]));
            const double expected = exp(-ulm_separation(&w->frame->calibration->optics,
                                                        (double[]){x, y, z}, (double[3]){0}));
            product += sqrt(power * expected);
            data += power;
            model += expected;
        }
    return product / sqrt(data * model + 1e-30);
}

/* The top of a parabola through the normalized correlation, if that is high enough. */
static bool correlation(const window *w, double offset[3]) {
    const double here = correlation_at(w, ULM_X, 0), least = 0.8;
    for (int k = 0; k < 3 && here > least; k++)
        if (w->reach[k]) {
            const double before = correlation_at(w, k, -1), after = correlation_at(w, k, 1);
            offset[k] = 0.5 * (after - before) / fmax(2 * here - before - after, 1e-6);
        }
    return here > least;
}

static bool stands_out(const ulm_frame *frame, const GArray *spots, const ulm_spot *candidate) {
    const double spare = ulm_power(candidate->amplitude) - ulm_threshold_at(frame, candidate->at);
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot *brighter = &g_array_index(spots, ulm_spot, i);
        const double apart =
            ulm_separation(&frame->calibration->optics, brighter->at, candidate->at);
        if (spare < ulm_stray_power(frame, ulm_power(brighter->amplitude), apart))
            return false;
    }
    return spare > 0;
}

/* The window reaches `widths` of the PSF each way. */
static void locate(const ulm_frame *frame, refiner *refine, double widths, GArray *spots) {
    const ulm_calibration *calibration = frame->calibration;
    const double *width = calibration->optics.width;
    g_autoptr(GArray) peaks = ULM_ARRAY(ulm_peak);
    ulm_sites_peaks(frame->sites, frame->volume, frame->threshold, peaks);
    for (guint i = 0; i < peaks->len; i++) {
        const ulm_peak *peak = &g_array_index(peaks, ulm_peak, i);
        window w = {.frame = frame};
        ULM_EACH_AXIS (k) {
            w.centre[k] = peak->voxel[k];
            w.reach[k] = ulm_is_flat(&calibration->imaging, k)
                             ? 0
                             : CLAMP((int)lround(widths * width[k]), 2, ULM_CANVAS_PAD - 1);
        }
        ulm_spot spot = {.amplitude = value_at(&w, 0, 0, 0)};
        bool inside = refine(&w, spot.at);
        ULM_EACH_AXIS (k) {
            inside &= fabs(spot.at[k]) <= w.reach[k];
            spot.at[k] += w.centre[k];
            spot.error[k] = width[k] / sqrtf(peak->power);
        }
        if (inside && stands_out(frame, spots, &spot))
            g_array_append_val(spots, spot);
    }
}

void ulm_locate_by_centroid(const ulm_frame *frame, GArray *spots) {
    locate(frame, centroid, 1.6, spots);
}

void ulm_locate_by_radial_symmetry(const ulm_frame *frame, GArray *spots) {
    locate(frame, radial_symmetry, 1, spots);
}

void ulm_locate_by_gaussian(const ulm_frame *frame, GArray *spots) {
    locate(frame, gaussian, 1, spots);
}

void ulm_locate_by_correlation(const ulm_frame *frame, GArray *spots) {
    locate(frame, correlation, 1.4, spots);
}
