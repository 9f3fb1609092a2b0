/* A run's result. Every rank writes its ensembles' rows of the tables. */
#include "analysis/quality.h"
#include "base/files.h"
#include "base/json.h"
#include "pipeline/phases.h"
#include "pipeline/result_writer.h"
#include "report/report.h"
#include "storage/frames_file.h"

typedef struct {
    ulm_running *run;
    const ulm_saved_counts *counts;
    ulm_map *map;
    ulm_result_header *header;
    ulm_projections *projections;
} outputs;

/* Of the ensembles before `end`. */
static ulm_saved_counts total_before(const outputs *o, size_t end) {
    ulm_saved_counts total = {0};
    for (const ulm_saved_counts *c = o->counts; c < o->counts + end; c++) {
        total.points += c->points;
        total.tracks += c->tracks;
        total.track_rows += c->track_rows;
    }
    return total;
}

static ulm_status copy_rows(const outputs *o, hid_t file, ulm_error *err) {
    ULM_SPEND_ON(ULM_STORING);
    const size_t *chosen = o->run->study->chosen;
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point), rows = ULM_ARRAY(ulm_track_row);
    size_t first = 0, end = 0;
    ulm_my_chosen(o->run, &first, &end);
    for (size_t i = first; i < end; i++) {
        const ulm_saved_counts before = total_before(o, chosen[i]);
        ULM_TRY(ulm_load_points(o->run->checkpoints, chosen[i], points, err));
        ULM_TRY(ulm_load_tracks(o->run->checkpoints, chosen[i], rows, err));
        /* Another kind of processor may have saved the same work, with other last bits. */
        if (points->len != o->counts[chosen[i]].points ||
            rows->len != o->counts[chosen[i]].track_rows)
            return ulm_fail(err, "another run has replaced the saved work: run again");
        for (guint r = 0; r < rows->len; r++)
            g_array_index(rows, ulm_track_row, r).track += (int64_t)before.tracks;
        ULM_TRY(ulm_table_write(file, &ulm_point_table, (size_t)before.points, points, err));
        ULM_TRY(ulm_table_write(file, &ulm_track_table, (size_t)before.track_rows, rows, err));
    }
    return ULM_OK;
}

static ulm_status write_images(const ulm_running *run, hid_t file, ulm_error *err) {
    ULM_SPEND_ON(ULM_STORING);
    const ulm_study *study = run->study;
    size_t voxels = ulm_box_voxels(ulm_grid_box(&study->imaging.grid)), frames = 0;
    g_autofree float *power = g_new0(float, voxels), *envelope = g_new0(float, voxels);
    float *const images[ULM_IMAGES] = {[ULM_POWER_DOPPLER] = power, [ULM_B_MODE] = envelope};
    for (size_t e = 0; e < study->n_ensembles; e++)
        if (study->ensembles[e].pictured)
            ULM_TRY(ulm_add_saved_images(run->checkpoints, e, images, &frames, err));
    for (size_t v = 0; frames > 0 && v < voxels; v++) {
        power[v] /= (float)frames;
        envelope[v] = sqrtf(envelope[v] / (float)frames);
    }
    return ulm_result_put_images(file, &study->imaging.grid, images, err);
}

/* Ranks hold consecutive ensembles, so their frames arrive in order. */
static ulm_status gather_frames(const outputs *o, ulm_error *err) {
    const ulm_study *study = o->run->study;
    const ulm_frame_motion unused = {{NAN, NAN, NAN}, {NAN, NAN, NAN}};
    GArray *frames = o->header->motion, *values = o->header->singular_values;
    size_t first = 0, end = 0;
    ulm_my_chosen(o->run, &first, &end);
    const size_t past = end < study->n_chosen ? study->chosen[end] : study->n_ensembles;
    ulm_status status = ULM_OK;
    for (size_t e = first ? study->chosen[MIN(first, study->n_chosen - 1)] : 0;
         first < end && e < past && status == ULM_OK; e++) {
        if (study->ensembles[e].chosen)
            status = ulm_load_motion(o->run->checkpoints, e, frames, err);
        if (study->ensembles[e].chosen && status == ULM_OK)
            status = ulm_load_singular_values(o->run->checkpoints, e, values, err);
        for (size_t f = 0; !study->ensembles[e].chosen && f < study->ensembles[e].frames; f++) {
            g_array_append_val(frames, unused);
            g_array_append_vals(values, &(float){NAN}, 1);
        }
    }
    ULM_TRY(ulm_agree(o->run->world, status, err));
    ulm_gather(o->run->world, frames);
    ulm_gather(o->run->world, values);
    return ULM_OK;
}

static ulm_status fill(const outputs *o, ulm_frames_file *file, ulm_error *err) {
    MPI_Comm world = o->run->world;
    ULM_TRY(ulm_agree(world, copy_rows(o, file->file, err), err));
    ULM_TRY(ulm_frames_file_leave_to_rank_zero(file, err));
    ULM_TRY(
        ulm_agree(world, file->file >= 0 ? write_images(o->run, file->file, err) : ULM_OK, err));
    ULM_TRY(ulm_write_maps(world, o->map, NULL, file->file, o->projections, err));
    ULM_TRY(gather_frames(o, err));
    return ulm_write_header(world, &o->run->timer, o->header, file->file, err);
}

static ulm_status write_settings(const outputs *o, const char *folder, ulm_error *err) {
    /* Not the keys that say where and on what it ran. */
    const char *const keys[] = {"input.",      "probe.",  "grid.",    "beamform.",
                                "aberration.", "motion.", "clutter.", "localize.",
                                "track.",      "map.",    NULL};
    g_autofree char *settings = ulm_params_text(&ulm_config_table, &o->run->study->config, keys);
    g_autofree char *settings_path = g_build_filename(folder, "used-settings.yaml", NULL);
    return ulm_write_text(settings_path, settings, err);
}

ulm_status ulm_write_outputs(ulm_running *run, const ulm_saved_counts *counts, ulm_map *map,
                             ulm_result_header *header, const char *folder, ulm_error *err) {
    g_auto(ulm_projections) projections = ulm_projections_new(&map->grid);
    const outputs o = {run, counts, map, header, &projections};
    const ulm_saved_counts total = total_before(&o, run->study->n_ensembles);
    header->points = (size_t)total.points;
    header->tracks = (size_t)total.tracks;
    header->track_rows = (size_t)total.track_rows;
    g_autofree char *path = g_build_filename(folder, "result.h5", NULL);
    ulm_frames_file file;
    ulm_status status =
        ulm_frames_file_open(run->world, path, ulm_result_lay_out, header, &file, err);
    if (status == ULM_OK)
        status = ulm_error_at(fill(&o, &file, err), path, err);
    ULM_TRY(ulm_frames_file_close(&file, status, err));
    ULM_TRY(ulm_agree(run->world,
                      ulm_rank(run->world) == 0 ? write_settings(&o, folder, err) : ULM_OK, err));
    g_autoptr(json_t) findings = json_object();
    ULM_TRY(ulm_glance_at_result(run->world, path, findings, err));
    const ulm_report_job job = {path,
                                folder,
                                findings,
                                .projections = &projections,
                                .svg_only = true,
                                .listener = run->listener};
    return ulm_report_write(run->world, &job, err);
}
