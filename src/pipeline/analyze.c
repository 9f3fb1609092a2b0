/* From a result to findings. */
#include "analysis/findings.h"
#include "analysis/quality.h"
#include "base/files.h"
#include "base/json.h"
#include "base/progress.h"
#include "dynamics/stimulus.h"
#include "formats/result.h"
#include "parallel/world.h"
#include "pipeline/config.h"
#include "report/page.h"
#include "vessels/calibre.h"

enum { VERSION = 1 };

typedef struct {
    const ulm_analysis_options *options;
    const ulm_track_source *source;
    ulm_findings *findings;
    double **stimulus; /* in each frame */
    double memory_bytes;
} analysis;

/* All that the user gave is checked before the long work. */
static ulm_status read_inputs(const analysis *a, const char *folder, ulm_error *err) {
    const ulm_analysis_options *o = a->options;
    const double needed =
        ulm_resolution_bytes(a->source, o->resolution) / ulm_ranks(a->source->comm);
    if (needed > a->memory_bytes)
        return ulm_refuse(err,
                          "the shell correlation needs %.3g GB a rank, and the limit is %.3g: use "
                          "more ranks, or lower resolution.most_voxels",
                          needed / 1e9, a->memory_bytes / 1e9);
    char **const inputs[] = {o->regions.names_path, o->regions.affine_path,
                             o->regions.landmarks_path, o->triggers_path, o->stimulus_path};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        ULM_TRY(ulm_spare_input(inputs[i], folder, err));
    ULM_TRY(ulm_atlas_load(&o->regions, &a->source->map_grid, &a->findings->atlas, err));
    if (o->triggers_path)
        ULM_TRY(ulm_heartbeat_from_triggers(a->source, *o->triggers_path, &a->findings->heartbeat,
                                            err));
    const char *path = o->stimulus_path ? *o->stimulus_path : NULL;
    return path ? ulm_read_stimulus(a->source, path, o->stimulus_delay_s, a->stimulus, err)
                : ULM_OK;
}

static ulm_status judge_map(const analysis *a, ulm_error *err) {
    return ulm_judge_map(a->source, a->options->resolution, a->findings->json, err);
}

static ulm_status trace_vessels(const analysis *a, ulm_error *err) {
    return ulm_find_network(a->source, a->memory_bytes, &a->findings->network, err);
}

static ulm_status measure_vessels(const analysis *a, ulm_error *err) {
    ulm_findings *f = a->findings;
    if (!f->heartbeat.gating)
        ULM_TRY(ulm_find_heartbeat(a->source, a->options->heart_span_hz, &f->heartbeat, err));
    if (f->heartbeat.gating)
        ULM_TRY(ulm_measure_pulses(a->source, &f->heartbeat, &f->network, &f->pulses, err));
    const ulm_pulsation pulsation = {ulm_pulse_factor, &f->pulses};
    return ulm_measure_calibres(a->source, f->heartbeat.gating ? &pulsation : NULL, &f->network,
                                err);
}

static ulm_status measure_function(const analysis *a, ulm_error *err) {
    ulm_findings *f = a->findings;
    if (*a->stimulus)
        ULM_TRY(ulm_find_activation(a->source, *a->stimulus, &f->network, &f->flux, err));
    return ulm_sense_tracks(a->source, &a->options->sensing, f->sensed, f->glomeruli, err);
}

static ulm_status write_summary(const analysis *a, const char *folder, ulm_error *err) {
    const ulm_findings *f = a->findings;
    g_autofree char *settings = ulm_params_text(&ulm_analysis_table, a->options, NULL);
    g_autofree char *result = g_utf8_make_valid(a->source->path, -1);
    ulm_summarize(f);
    json_object_set_new(f->json, "result", json_string(result));
    json_object_set_new(f->json, "settings", json_string(settings));
    g_autofree char *text = json_dumps(f->json, JSON_INDENT(1) | JSON_REAL_PRECISION(5));
    g_autofree char *path = g_build_filename(folder, "analysis.json", NULL);
    ULM_TRY(ulm_write_tables(f, folder, err));
    ULM_TRY(ulm_write_vessel_maps(f, folder, err));
    return ulm_write_text(path, text, err);
}

static ulm_status write_report(const ulm_findings *f, bool png, const char *folder,
                               const ulm_listener *listener, ulm_error *err) {
    const ulm_network *network = &f->network;
    g_autoptr(GArray) vessels = ULM_ARRAY(ulm_drawn_vessel);
    for (size_t i = 0; ulm_rank(f->source->comm) == 0 && i < network->n_stations; i++) {
        const ulm_station *station = &network->stations[i];
        const ulm_segment *s = &network->segments[station->segment];
        ulm_drawn_vessel point = {.radius_m = (float)s->diameter_m / 2,
                                  (float)s->pulsatility,
                                  (float)s->correlation,
                                  (int32_t)station->segment};
        ULM_EACH_AXIS (k)
            point.position_m[k] = (float)(station->centre[k] * network->wavelength_m);
        g_array_append_val(vessels, point);
    }
    const ulm_report_job job = {f->source->path,    folder,           f->json,
                                .vessels = vessels, .svg_only = !png, .listener = listener};
    return ulm_report_write(f->source->comm, &job, err);
}

static void tell_findings(const ulm_listener *listener, const ulm_findings *f, const char *folder) {
    const double resolution_um = ulm_found_number(f->json, "resolution.half_bit_um");
    if (isnan(resolution_um))
        ulm_say(listener, "resolution: too few tracks for two halves to agree");
    else
        ulm_say(listener, "resolution: %.3g um", resolution_um);
    ulm_say(listener, "vessels: %zu segments, %.4g mm long", f->network.n_segments,
            ulm_found_number(f->json, "network.length_mm"));
    if (f->heartbeat.gating)
        ulm_say(listener, "heartbeat: %.3g Hz, gated by the %s", f->heartbeat.rate_hz,
                f->heartbeat.gating);
    else
        ulm_say(listener, "heartbeat: none shows in the bubbles' speeds");
    if (f->flux.bins)
        ulm_say(listener, "activated segments: %.0f",
                ulm_found_number(f->json, "functional.activated_segments"));
    ulm_say(listener, "wrote %s/analysis.json, its tables and report.html", folder);
}

ulm_status ulm_analyze(MPI_Comm comm, const char *result_path, const ulm_settings *settings,
                       const char *folder, const ulm_listener *listener, ulm_error *err) {
    ULM_TRY(ulm_settings_expect(settings, ULM_ANALYSIS, err));
    listener = ulm_listener_of(comm, listener);
    g_autofree char *path = ulm_result_path(result_path);
    g_auto(ulm_track_source) source = {0};
    ULM_TRY(ulm_track_source_open(comm, path, &source, err));
    g_auto(ulm_findings) findings = {
        &source, .sensed = ULM_ARRAY(ulm_sensed_track), ULM_ARRAY(ulm_glomerulus),
        json_pack("{siss}", "format_version", VERSION, "vasculum_version", ulm_version())};
    g_autofree double *stimulus = NULL;
    const analysis a = {&settings->analysis, &source, &findings, &stimulus,
                        ulm_memory_limit(comm, settings->analysis.memory_bytes)};
    ULM_TRY(ulm_agree(comm, read_inputs(&a, folder, err), err));
    ULM_TRY(ulm_find_widths(&source, &a.options->lines_m, findings.json, err));
    ULM_TRY(ulm_make_shared_folder(comm, folder, err));

    ulm_status (*const steps[])(const analysis *, ulm_error *) = {
        judge_map, trace_vessels, measure_vessels, measure_function};
    const ulm_progress progress = ulm_progress_begin(listener, "analysing");
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        ULM_TRY(steps[i](&a, err));
        ulm_progress_report(&progress, (double)(i + 1) / (double)G_N_ELEMENTS(steps));
    }
    ULM_TRY(ulm_agree(comm, ulm_rank(comm) == 0 ? write_summary(&a, folder, err) : ULM_OK, err));
    ULM_TRY(write_report(&findings, a.options->png, folder, listener, err));
    tell_findings(listener, &findings, folder);
    return ULM_OK;
}
