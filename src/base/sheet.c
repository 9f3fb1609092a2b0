#include "base/sheet.h"

void ulm_sheet_lay_out(const ulm_acquisition *a, const ulm_grid *grid, double depth_m,
                       ulm_delay_sheet *sheet) {
    double span_m[2][2], step_m = 2 * ulm_wavelength(a);
    for (int k = ULM_X; k <= ULM_Y; k++) {
        ulm_probe_span(a, k, span_m[k]);
        span_m[k][0] = fmin(span_m[k][0], grid->origin_m[k]);
        span_m[k][1] = fmax(span_m[k][1], ulm_grid_at(grid, k, grid->size[k] - 1));
        step_m = fmax(step_m, (span_m[k][1] - span_m[k][0]) / (ULM_SHEET_EDGE - 1));
    }
    *sheet = (ulm_delay_sheet){depth_m, .step_m = step_m};
    for (int k = ULM_X; k <= ULM_Y; k++) {
        const double steps = ceil((span_m[k][1] - span_m[k][0]) / step_m);
        sheet->size[k] = CLAMP(steps + 1, 2, ULM_SHEET_EDGE);
        sheet->origin_m[k] = (span_m[k][0] + span_m[k][1] - (sheet->size[k] - 1) * step_m) / 2;
    }
}

/* A focused wave comes from all its elements at once, over which the sheet has no mean. */
double ulm_sheet_wave_delay(const ulm_delay_sheet *sheet, const ulm_wave *wave,
                            const double point_m[3]) {
    double way[3];
    ULM_EACH_AXIS (k)
        way[k] = wave->kind == ULM_PLANE_WAVE ? wave->direction[k]
                                              : point_m[k] - wave->distance_m * wave->direction[k];
    return wave->kind == ULM_FOCUSED_WAVE ? 0 : ulm_sheet_delay(sheet, point_m, way);
}
