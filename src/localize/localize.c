#include "localize/localize.h"

#include "base/progress.h"
#include "localize/bands.h"
#include "localize/denoise.h"
#include "localize/detector.h"
#include "localize/learn_psf.h"
#include "localize/proposer.h"
#include "localize/search.h"
#include "localize/widths.h"

static const struct {
    ulm_localizer *locate;
    float side_lobes; /* the fit subtracts them, and has only its PSF's errors to allow for */
} methods[] = {
    [ULM_LOCALIZE_FIT] = {ulm_locate_by_fit, 0.025F},
    [ULM_LOCALIZE_RADIAL] = {ulm_locate_by_radial_symmetry, 0.08F},
    [ULM_LOCALIZE_CENTROID] = {ulm_locate_by_centroid, 0.08F},
    [ULM_LOCALIZE_GAUSSIAN] = {ulm_locate_by_gaussian, 0.08F},
    [ULM_LOCALIZE_CORRELATION] = {ulm_locate_by_correlation, 0.08F},
    [ULM_LOCALIZE_NETWORK] = {ulm_locate_by_fit, 0.025F}, /* where its weights do not serve */
};

void ulm_localize_reach(const ulm_imaging *imaging, const ulm_localize_options *options,
                        int reach[3]) {
    ulm_psf_reach(imaging, reach);
    ULM_EACH_AXIS (k)
        if (options->method == ULM_LOCALIZE_NETWORK && !ulm_is_flat(imaging, k))
            reach[k] = MAX(reach[k], ULM_DETECTOR_REACH);
}

double ulm_localize_bytes(const ulm_imaging *imaging, const ulm_localize_options *options,
                          const ulm_blocks *blocks, int team_size) {
    const size_t held = ulm_divide_up(blocks->count, (size_t)team_size);
    const ulm_box extent = ulm_block_extent(blocks, blocks->count / 2);
    const size_t canvas = ulm_canvas_for(extent, extent.size).length;
    const double core = (double)ulm_box_voxels(ulm_block_core(blocks, 0));
    const double halo = (double)ulm_box_voxels(extent) - core;
    /* A few working volumes, each block's gains, and halos on their way in and out. */
    const double voxels =
        5 * (double)canvas + (double)held * (core + halo) +
        (team_size > 1 ? 1.5 * ULM_VISIT_FRAMES * halo * pow((double)held, 2.0 / 3) : 0);
    const double learning = 5 * ulm_psf_bytes(imaging);
    const double refitting =
        options->refit ? 0.5 * ULM_VISIT_FRAMES * core * sizeof(float complex) : 0;
    return voxels * sizeof(float complex) + ulm_psf_bytes(imaging) + fmax(learning, refitting) +
           (options->method == ULM_LOCALIZE_NETWORK ? ulm_proposer_bytes(held) : 0) +
           (options->doppler_bands > 1 ? ulm_bands_bytes(options->doppler_bands, canvas) : 0) *
               (double)held;
}

typedef struct {
    const ulm_finder *finder;
    GArray *spots;
    ulm_localizer *locate;
    /* Per held block, where the search needs several frames; else NULL. */
    ulm_proposer **proposers;
    ulm_bands **bands;
    size_t visits;
} collector;

static void collect(void *context, const ulm_frame *frame, size_t frame_index, size_t block,
                    GArray *spots) {
    collector *c = context;
    const ulm_field *field = c->finder->whitener.field;
    const bool last = frame_index + 1 == field->frames;
    if (c->finder->options->denoise)
        ulm_denoise_sites(frame->sites, frame->volume);
    if (c->proposers) {
        ulm_propose(c->proposers[block - field->first_held], frame, last, spots);
    } else if (c->bands) {
        ulm_search_bands(c->bands[block - field->first_held], frame, last, spots);
    } else {
        c->locate(frame, spots);
        for (guint i = 0; i < spots->len; i++)
            g_array_index(spots, ulm_spot, i).frame = (int)frame_index;
    }
    const ulm_box core = ulm_block_core(&field->blocks, block);
    for (guint i = 0; i < spots->len; i++)
        if (ulm_spot_is_ours(&g_array_index(spots, ulm_spot, i), core,
                             &frame->calibration->imaging.grid))
            g_array_append_val(c->spots, g_array_index(spots, ulm_spot, i));
    if (c->finder->beat)
        c->finder->beat(c->finder->context, (c->finder->options->refit ? 0.3 : 1) *
                                                (double)++c->visits /
                                                (double)(field->n_held * field->frames));
}

static void collect_frames(ulm_finder *finder, size_t frames, collector into) {
    const float site_power = into.proposers ? ULM_NETWORK_FLOOR
                             : into.bands   ? -1
                                            : ULM_SEED_SHARE * finder->like.threshold;
    into.finder = finder;
    into.locate =
        finder->options->refit ? ulm_locate_by_quick_fit : methods[finder->options->method].locate;
    ulm_search_frames(&(ulm_search){finder->like, &finder->whitener, site_power, collect, &into},
                      frames);
}

static void begin(ulm_finder *finder, const ulm_field *field, const ulm_calibration *calibration,
                  const ulm_localize_options *options) {
    *finder = (ulm_finder){options, ulm_whitener_new(field, calibration)};
    finder->like = (ulm_frame){
        calibration, &finder->whitener.noise, .threshold = (float)pow(10, options->min_snr_db / 10),
        .side_lobes = methods[options->method].side_lobes, .unnoticed = options->refit ? 3 : 0.2F};
}

/* The threshold falls by 2 dB where no bubble passes, and rises as much in the busiest vessels. */
static void follow_density(ulm_finder *finder) {
    ulm_noise *noise = &finder->whitener.noise;
    g_autoptr(GArray) spots = ULM_ARRAY(ulm_spot);
    g_autofree double *counts = g_new0(double, noise->cells.count);
    collect_frames(finder, ULM_CALIBRATION_FRAMES, (collector){.spots = spots});
    for (guint i = 0; i < spots->len; i++) {
        const double *at = g_array_index(spots, ulm_spot, i).at;
        counts[ulm_cell_of(&noise->cells, (int)at[ULM_X], (int)at[ULM_Y], (int)at[ULM_Z])]++;
    }
    ulm_sum(finder->whitener.field->comm, counts, noise->cells.count);
    double total = 1, squares = 1;
    for (size_t cell = 0; cell < noise->cells.count; cell++) {
        total += counts[cell];
        squares += ulm_square(counts[cell]);
    }
    const double usual = squares / total; /* in the cell of the usual bubble */
    for (size_t cell = 0; cell < noise->cells.count; cell++)
        noise->excess[cell] =
            fmax(noise->excess[cell], 0) + 1.5 * counts[cell] / (counts[cell] + usual);
    finder->like.threshold *= (float)exp2(-0.75);
}

void ulm_finder_start(ulm_finder *finder, const ulm_field *field,
                      const ulm_calibration *calibration, const ulm_localize_options *options) {
    begin(finder, field, calibration, options);
    if (options->follow_density)
        follow_density(finder);
}

ulm_calibration ulm_calibrate(const ulm_field *field, const ulm_imaging *imaging,
                              const ulm_localize_options *options) {
    ulm_calibration calibration = ulm_calibration_new(imaging);
    calibration.optics =
        (ulm_optics){.carrier = ulm_carrier_measure(field, imaging), .blur_noise = 1};
    g_auto(ulm_finder) finder = {0};
    begin(&finder, field, &calibration, options);
    ulm_measure_widths(&finder.whitener, imaging, &calibration.optics);
    ulm_whitener_set_blur(&finder.whitener, &calibration.optics);
    if (ulm_needs_psf(options)) {
        ulm_learn_psf(&finder.whitener, finder.like, &calibration);
        return calibration;
    }
    g_autoptr(GArray) spots = ULM_ARRAY(ulm_spot);
    collect_frames(&finder, ULM_CALIBRATION_FRAMES, (collector){.spots = spots});
    calibration.optics.bubbles = spots->len;
    ulm_sum(field->comm, &calibration.optics.bubbles, 1);
    return calibration;
}

GArray *ulm_sample_points(const ulm_field *field, const ulm_calibration *calibration,
                          const ulm_localize_options *options, size_t frames) {
    g_auto(ulm_finder) finder = {0};
    g_autoptr(GArray) spots = ULM_ARRAY(ulm_spot);
    GArray *points = ULM_ARRAY(ulm_point);
    begin(&finder, field, calibration, options);
    collect_frames(&finder, frames, (collector){.spots = spots});
    ulm_spots_to_points(&calibration->imaging, spots, points);
    ulm_gather_all(field->comm, points);
    return points;
}

static void find_by_network(ulm_finder *finder, const ulm_weights *weights, GArray *spots) {
    const ulm_field *field = finder->whitener.field;
    g_autofree ulm_proposer **proposers = g_new(ulm_proposer *, field->n_held + 1);
    double bytes[2] = {1, 1}; /* sparse, and dense */
    for (size_t i = 0; i < field->n_held; i++)
        proposers[i] = ulm_proposer_new(weights, finder->like.calibration);
    collect_frames(finder, field->frames, (collector){.spots = spots, .proposers = proposers});
    for (size_t i = 0; i < field->n_held; i++) {
        ulm_add_layer_bytes(proposers[i], &bytes[0], &bytes[1]);
        ulm_proposer_free(proposers[i]);
    }
    ulm_sum(field->comm, bytes, 2);
    ulm_say(finder->listener,
            "network: its layers take %.3g MB a frame, 1/%.0f of their dense size",
            bytes[0] / (double)field->frames / 1e6, bytes[1] / bytes[0]);
}

static void find_in_bands(ulm_finder *finder, GArray *spots) {
    const ulm_field *field = finder->whitener.field;
    g_autofree ulm_bands **bands = g_new(ulm_bands *, field->n_held + 1);
    for (size_t i = 0; i < field->n_held; i++)
        bands[i] = ulm_bands_new(finder->options->doppler_bands, finder->whitener.canvas.length,
                                 methods[finder->options->method].locate);
    collect_frames(finder, field->frames, (collector){.spots = spots, .bands = bands});
    for (size_t i = 0; i < field->n_held; i++)
        ulm_bands_free(bands[i]);
}

void ulm_find_spots(ulm_finder *finder, const ulm_weights *weights, GArray *spots) {
    const ulm_calibration *calibration = finder->like.calibration;
    const double *width = calibration->optics.width;
    if (finder->options->method == ULM_LOCALIZE_NETWORK) {
        if (ulm_weights_cover(weights, calibration)) {
            find_by_network(finder, weights, spots);
            return;
        }
        ulm_say(finder->listener,
                "using the fit: the network was not trained on a PSF of %.2g x %.2g x %.2g voxels; "
                "'vasculum train --from' can do that",
                width[0], width[1], width[2]);
    }
    if (finder->options->doppler_bands > 1)
        find_in_bands(finder, spots);
    else
        collect_frames(finder, finder->whitener.field->frames, (collector){.spots = spots});
}

void ulm_spots_to_points(const ulm_imaging *imaging, const GArray *spots, GArray *points) {
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot *spot = &g_array_index(spots, ulm_spot, i);
        ulm_point point = {.frame = spot->frame,
                           .snr_db = 10 * log10f(ulm_power(spot->amplitude)),
                           .path = spot->path};
        ULM_EACH_AXIS (k) {
            point.position_m[k] = ulm_grid_at(&imaging->grid, k, spot->at[k]);
            point.error_m[k] = (float)hypot(spot->error[k] * imaging->grid.step_m[k],
                                            ULM_LEAST_ERROR * imaging->wavelength_m);
        }
        g_array_append_val(points, point);
    }
}
