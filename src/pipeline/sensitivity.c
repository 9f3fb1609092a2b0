/* From a result or a truth to what errors of detection would do to its map. */
#include "base/files.h"
#include "compare/output.h"
#include "formats/result.h"
#include "formats/truth.h"
#include "map/map.h"
#include "parallel/world.h"
#include "pipeline/config.h"

enum { MOST_VOXELS_ALONG = 1 << 16 };

typedef struct {
    char *path;
    ulm_h5 file;
    ulm_stored_result result; /* only zeros if the file is a truth */
    ulm_column positions;
    ulm_grid grid;
    GArray *points; /* these two only for the sweep */
    ulm_truth truth;
} inputs;

static void inputs_clear(inputs *in) {
    g_free(in->path);
    ulm_h5_close(&in->file);
    ulm_stored_result_clear(&in->result);
    g_array_unref(in->points);
    ulm_truth_clear(&in->truth);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(inputs, inputs_clear)

static ulm_table table_of(const inputs *in) {
    return (ulm_table){&in->positions, 1, sizeof(double[3])};
}

static ulm_status read_positions(const void *context, size_t first, size_t count, GArray *positions,
                                 ulm_error *err) {
    const inputs *in = context;
    const ulm_table table = table_of(in);
    return ulm_error_at(ulm_table_read_part(in->file, &table, first, count, positions, err),
                        in->path, err);
}

static ulm_status open_points(inputs *in, double step_m, ulm_error *err) {
    ulm_grid field = {.size = {2, 2, 2}};
    double own_step_m = 0;
    ULM_TRY(ulm_h5_open(in->path, &in->file, err));
    in->positions = (ulm_column){"localizations/position", ULM_COLUMN_FLOAT64, 3};
    if (ulm_is_truth(in->file)) {
        ulm_truth truth = {0};
        ULM_TRY(ulm_error_at(ulm_truth_read_header(in->file, &truth, err), in->path, err));
        ULM_EACH_AXIS (k) {
            field.origin_m[k] = truth.region_m[k][0];
            field.step_m[k] = truth.region_m[k][1] - truth.region_m[k][0];
        }
        own_step_m = truth.wavelength_m / 10;
        in->positions.name = "position";
    } else {
        ULM_TRY(ulm_result_read(in->path, &in->result, err));
        field = in->result.header.map_grid;
        own_step_m = field.step_m[0];
    }
    step_m = isnan(step_m) ? own_step_m : step_m;
    ULM_EACH_AXIS (k) {
        const double voxels = (field.size[k] - 1) * field.step_m[k] / step_m;
        if (!(voxels >= 0 && voxels < MOST_VOXELS_ALONG))
            return ulm_refuse(err,
                              "%s: its map would have %.3g voxels along %c, and the limit is "
                              "%d: raise map.step_um",
                              in->path, voxels, 'x' + k, MOST_VOXELS_ALONG);
    }
    in->grid = ulm_map_grid(&field, step_m);
    return ULM_OK;
}

static ulm_status read_for_sweep(inputs *in, const char *truth_path, ulm_error *err) {
    if (!in->result.owned)
        return ulm_refuse(err, "%s is a truth: name the result first, and then its truth",
                          in->path);
    if (!ulm_h5_has(in->file, "localizations/snr"))
        return ulm_refuse(err, "%s has no /localizations/snr to set a threshold on", in->path);
    ULM_TRY(ulm_truth_load(truth_path, &in->truth, err));
    return ulm_error_at(ulm_table_read(in->file, &ulm_point_table, in->points, err), in->path, err);
}

static ulm_status sweep(MPI_Comm comm, const inputs *in, ulm_sensitivity_report *report,
                        ulm_error *err) {
    const double least_db = 9; /* of the key, for a result that does not say */
    const double used_db = ulm_result_setting(&in->result, "localize.min_snr_db");
    report->sweep = ulm_sweep_threshold(comm, in->points, &in->truth, fmax(used_db, least_db));
    if (report->sweep.recall[0] == 0)
        return ulm_refuse(err, "%s: no localization meets a bubble of %s: is that its truth?",
                          in->path, report->truth);
    return ULM_OK;
}

static void tell(const ulm_listener *listener, const ulm_sensitivity_report *report) {
    const ulm_sensitivity_findings *f = &report->errors;
    for (ulm_error_kind kind = 0; kind <= ULM_MISSES; kind++)
        ulm_say(listener, "%g%% %s: SSIM falls by %.1f%%, and on the vessels by %.1f%%",
                f->percent[f->steps], kind == ULM_MISSES ? "misses" : "false points",
                100 * (1 - f->zones[ULM_FIELD].curves[kind][ULM_SSIM][f->steps]),
                100 * (1 - f->zones[ULM_FIELD].curves[kind][ULM_VESSEL_SSIM][f->steps]));
    const ulm_threshold_sweep *s = &report->sweep;
    if (s->recommended > 0)
        ulm_say(listener,
                "recommended: localize.min_snr_db=%g, for a Jaccard index of about %.2f "
                "where the run's %g gave %.2f",
                s->snr_db[s->recommended], s->jaccard[s->recommended], s->snr_db[0], s->jaccard[0]);
    else if (s->count > 0)
        ulm_say(listener,
                "recommended: the run's localize.min_snr_db=%g, as no higher one gains. "
                "A lower one needs a run of its own",
                s->snr_db[0]);
}

ulm_status ulm_sensitivity(MPI_Comm comm, const char *path, const char *truth_path,
                           const ulm_settings *settings, const char *folder,
                           const ulm_listener *listener, ulm_error *err) {
    ULM_TRY(ulm_settings_expect(settings, ULM_SENSITIVITY, err));
    const ulm_sensitivity_options *options = &settings->sensitivity;
    listener = ulm_listener_of(comm, listener);
    g_auto(inputs) in = {ulm_result_path(path), .points = ULM_ARRAY(ulm_point)};
    ULM_TRY(ulm_agree(comm, open_points(&in, options->step_m, err), err));
    const ulm_table table = table_of(&in);
    const ulm_point_reader reader = {ulm_table_rows(in.file, &table), read_positions, &in};
    if (reader.count == 0)
        return ulm_refuse(err, "%s has no points to make errors in", in.path);

    g_autofree char *keys = ulm_params_text(&ulm_sensitivity_table, options, NULL);
    ulm_sensitivity_report report = {in.path, truth_path, keys};
    if (truth_path) {
        ULM_TRY(ulm_agree(comm, read_for_sweep(&in, truth_path, err), err));
        ULM_TRY(sweep(comm, &in, &report, err));
    }
    ULM_TRY(ulm_make_shared_folder(comm, folder, err));
    ULM_TRY(ulm_study_errors(comm, &reader, &in.grid, options, listener, &report.errors, err));
    if (report.errors.zones[ULM_FIELD].points == 0)
        return ulm_refuse(err, "%s has no points within its map", in.path);
    ULM_TRY(ulm_agree(
        comm, ulm_rank(comm) == 0 ? ulm_write_sensitivity(&report, folder, err) : ULM_OK, err));
    tell(listener, &report);
    ulm_say(listener, "wrote sensitivity.json, its tables and its charts in %s", folder);
    return ULM_OK;
}
