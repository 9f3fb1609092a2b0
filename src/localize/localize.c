#include "localize/localize.h"

#include "localize/learn_psf.h"
#include "localize/search.h"
#include "localize/widths.h"

const char *const ulm_localize_choices[] = {"auto", "fit", "radial", "centroid", NULL};

static const struct {
    ulm_localizer *locate;
    float side_lobes; /* the fit subtracts them, and has only its PSF's errors to allow for */
} methods[] = {
    [ULM_LOCALIZE_FIT] = {ulm_locate_by_fit, 0.025F},
    [ULM_LOCALIZE_RADIAL] = {ulm_locate_by_radial_symmetry, 0.08F},
    [ULM_LOCALIZE_CENTROID] = {ulm_locate_by_centroid, 0.08F},
};

ulm_status ulm_localize_settle(ulm_localize_options *options, bool echoes_add, ulm_error *err) {
    if (options->method == ULM_LOCALIZE_AUTO)
        options->method = echoes_add ? ULM_LOCALIZE_FIT : ULM_LOCALIZE_RADIAL;
    if (options->method == ULM_LOCALIZE_FIT && !echoes_add)
        return ulm_refuse(
            err,
            "localize.method: fit needs complex volumes with coherent compounding; choose auto");
    return ULM_OK;
}

double ulm_localize_bytes(const ulm_imaging *imaging, const ulm_blocks *blocks, size_t held) {
    const ulm_box extent = ulm_box_grow(ulm_block_core(blocks, 0), blocks->halo);
    /* Per block, its gains and some frames of halo; per rank, a few working volumes. */
    const double volumes = 16.0 * (double)MIN(held, 4) + (double)held + 6;
    return volumes * (double)ulm_box_voxels(extent) * sizeof(float complex) +
           6 * ulm_psf_bytes(imaging);
}

typedef struct {
    GArray *points;
    ulm_heartbeat *beat;
    void *context;
    size_t visits, all_visits;
} collector;

static void collect(void *context, const ulm_frame *frame, size_t frame_index, ulm_box core,
                    const GArray *spots) {
    collector *c = context;
    const ulm_imaging *imaging = &frame->calibration->imaging;
    /* However bright a bubble, the PSF's errors limit how well it is placed. */
    const double least_error_m = 0.025 * imaging->wavelength_m;
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot *spot = &g_array_index(spots, ulm_spot, i);
        if (!ulm_spot_is_ours(spot, core, &imaging->grid))
            continue;
        ulm_point point = {.frame = (int64_t)frame_index,
                           .snr_db = 10 * log10f(ulm_power(spot->amplitude))};
        ULM_EACH_AXIS (k) {
            point.position_m[k] = ulm_grid_at(&imaging->grid, k, spot->at[k]);
            point.error_m[k] =
                (float)hypot(spot->error[k] * imaging->grid.step_m[k], least_error_m);
        }
        g_array_append_val(c->points, point);
    }
    if (c->beat)
        c->beat(c->context, (double)++c->visits / (double)c->all_visits);
}

static void collect_frames(ulm_whitener *whitener, const ulm_calibration *calibration,
                           const ulm_localize_options *options, size_t frames, collector *into) {
    const ulm_search search = {.calibration = calibration,
                               .whitener = whitener,
                               .locate = methods[options->method].locate,
                               .threshold = (float)pow(10, options->min_snr_db / 10),
                               .side_lobes = methods[options->method].side_lobes,
                               .take = collect,
                               .context = into};
    ulm_search_frames(&search, frames);
}

ulm_calibration ulm_calibrate(const ulm_field *field, const ulm_imaging *imaging,
                              const ulm_localize_options *options) {
    ulm_calibration calibration = ulm_calibration_new(imaging);
    calibration.optics =
        (ulm_optics){.carrier = ulm_carrier_measure(field, imaging), .blur_noise = 1};
    g_auto(ulm_whitener) whitener = ulm_whitener_new(field, &calibration);
    ulm_measure_widths(&whitener, imaging, &calibration.optics);
    ulm_whitener_set_blur(&whitener, &calibration.optics);
    if (options->method == ULM_LOCALIZE_FIT) {
        ulm_learn_psf(&whitener, (float)pow(10, options->min_snr_db / 10), &calibration);
        return calibration;
    }
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    collect_frames(&whitener, &calibration, options, ULM_CALIBRATION_FRAMES, &(collector){points});
    calibration.optics.bubbles = points->len;
    ulm_sum(field->comm, &calibration.optics.bubbles, 1);
    return calibration;
}

void ulm_localize(const ulm_field *field, const ulm_calibration *calibration,
                  const ulm_localize_options *options, ulm_heartbeat *beat, void *context,
                  GArray *points) {
    g_auto(ulm_whitener) whitener = ulm_whitener_new(field, calibration);
    collect_frames(&whitener, calibration, options, field->frames,
                   &(collector){points, beat, context, 0, field->n_held * field->frames});
}
