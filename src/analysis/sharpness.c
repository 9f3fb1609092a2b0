#include "analysis/sharpness.h"

#include "base/numeric.h"
#include "base/points.h"

static double distance_to(const ulm_grid *grid, int x, int y, int z, const double place_m[3]) {
    return ulm_distance(
        (double[]){ulm_grid_at(grid, 0, x), ulm_grid_at(grid, 1, y), ulm_grid_at(grid, 2, z)},
        place_m);
}

ulm_wire_figures ulm_measure_wire(const ulm_imaging *imaging, const float *envelope,
                                  const double place_m[3]) {
    const ulm_grid *grid = &imaging->grid;
    const ulm_box box = ulm_grid_box(grid);
    ulm_wire_figures found = {{NAN, NAN, NAN}, NAN};
    int at[3] = {0};
    float peak = 0;
    ULM_EACH_ROW (box, y, z)
        for (int x = 0; x < box.size[0]; x++)
            if (envelope[ulm_box_index(box, x, y, z)] > peak &&
                distance_to(grid, x, y, z, place_m) < 2 * imaging->wavelength_m) {
                peak = envelope[ulm_box_index(box, x, y, z)];
                at[0] = x, at[1] = y, at[2] = z;
            }
    double middle_m[3] = {place_m[0], place_m[1], place_m[2]};
    ULM_EACH_AXIS (k) {
        const ptrdiff_t stride = (ptrdiff_t)ulm_box_index(box, k == 0, k == 1, k == 2);
        const float *top = envelope + ulm_box_index(box, at[0], at[1], at[2]);
        if (box.size[k] == 1 || peak == 0)
            continue;
        const double before = ulm_distance_to_half(top, -stride, at[k]),
                     after = ulm_distance_to_half(top, stride, box.size[k] - 1 - at[k]);
        found.fwhm_m[k] = (before + after) * grid->step_m[k];
        middle_m[k] = ulm_grid_at(grid, k, at[k] + (after - before) / 2);
    }
    found.offset_m = peak > 0 ? ulm_distance(middle_m, place_m) : NAN;
    return found;
}

typedef struct {
    float value;
    int side; /* 0 inside */
} sample;

static int by_value(const void *a, const void *b) {
    return ULM_ORDER(((const sample *)a)->value, ((const sample *)b)->value);
}

/* CNR is of decibels, floored at 60 under the surroundings. gCNR is 1 less the two shares that the
 * best threshold gets wrong (Rodriguez-Molares et al. 2020), which no contrast curve changes. */
ulm_cyst_figures ulm_measure_cyst(const ulm_imaging *imaging, const float *envelope,
                                  const double centre_m[3], double radius_m) {
    const ulm_box box = ulm_grid_box(&imaging->grid);
    g_autoptr(GArray) samples = ULM_ARRAY(sample);
    double counts[2] = {0}, power = 0, sums[2] = {0}, squares[2] = {0}, passed[2] = {0}, gcnr = NAN;
    ULM_EACH_ROW (box, y, z)
        for (int x = 0; x < box.size[0]; x++) {
            const double away = distance_to(&imaging->grid, x, y, z, centre_m) / radius_m;
            const sample s = {envelope[ulm_box_index(box, x, y, z)], away > 1};
            if (away > 1.6 || fabs(away - 1) < 0.2)
                continue;
            g_array_append_val(samples, s);
            counts[s.side]++;
            power += s.side * ulm_square(s.value);
        }
    g_array_sort(samples, by_value);
    const sample *all = ULM_ITEMS(samples, sample);
    for (guint i = 0; i < samples->len; i++) {
        const int side = all[i].side != 0;
        const double db = 10 * log10(fmax(ulm_square(all[i].value) * counts[1] / power, 1e-6));
        sums[side] += db / counts[side];
        squares[side] += db * db / counts[side];
        passed[side]++;
        if (i + 1 == samples->len || all[i + 1].value != all[i].value)
            gcnr = fmax(gcnr, fabs(passed[0] / counts[0] - passed[1] / counts[1]));
    }
    const double variance = (squares[0] - sums[0] * sums[0] + squares[1] - sums[1] * sums[1]) / 2;
    return (ulm_cyst_figures){
        isnan(gcnr) ? NAN : 20 * log10(fabs(sums[0] - sums[1]) / sqrt(variance)), gcnr};
}
