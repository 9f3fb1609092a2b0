/* From the results of several probe positions to one. */
#include "base/files.h"
#include "pipeline/config.h"
#include "pipeline/result_writer.h"
#include "report/report.h"
#include "stitch/arrange.h"
#include "stitch/coverage.h"
#include "stitch/mosaic.h"
#include "stitch/pose_table.h"
#include "stitch/rows.h"
#include "storage/frames_file.h"

#include <sys/stat.h>

enum { MOST_MATCHED = 128 };
static const double usual_shift_m = 2e-3;

typedef struct {
    MPI_Comm comm;
    const ulm_settings *settings;
    const ulm_listener *listener;
    const char *const *names;
    size_t count;
    const char *folder;
    char *path, *table_path; /* of the new result, and its poses */
    ulm_part *parts;
    ulm_affine *poses;
} stitching;

static void stitching_clear(stitching *s) {
    for (size_t i = 0; i < s->count; i++)
        g_free(s->parts[i].path);
    g_free(s->parts);
    g_free(s->poses);
    g_free(s->path);
    g_free(s->table_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stitching, stitching_clear)

/* However it is named. Released with g_free(). */
static char *identity_of(const char *path) {
    struct stat file;
    return stat(path, &file)
               ? g_strdup(path)
               : g_strdup_printf("%ju %ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
}

static ulm_status check_parts(const stitching *s, ulm_error *err) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *output = identity_of(s->path);
    for (const ulm_part *part = s->parts; part < s->parts + s->count; part++) {
        if (!g_hash_table_add(seen, identity_of(part->path)))
            return ulm_refuse(err, "%s: is named twice", part->path);
        if (g_hash_table_contains(seen, output))
            return ulm_refuse(err, "%s: would be overwritten; name another folder after -o",
                              part->path);
        if (fabs(part->frame_rate_hz / s->parts->frame_rate_hz - 1) > 0.01)
            return ulm_refuse(
                err, "%s: has %.5g frames a second and %s has %.5g, but a result has one rate",
                part->path, part->frame_rate_hz, s->parts->path, s->parts->frame_rate_hz);
    }
    return ULM_OK;
}

static bool poses_are_fixed(const stitching *s) {
    const ulm_stitch_options *o = &s->settings->stitch;
    bool planar = false;
    for (size_t i = 0; i < s->count; i++)
        planar |= ulm_is_planar(&s->parts[i].map_grid);
    return o->use == ULM_POSES_FIXED || (o->use == ULM_POSES_AUTO && o->poses_path && planar);
}

static ulm_status read_poses(const stitching *s, ulm_error *err) {
    const ulm_stitch_options *o = &s->settings->stitch;
    if (!poses_are_fixed(s) && s->count > MOST_MATCHED)
        return ulm_refuse(err,
                          "at most %d results can be matched: stitch them in groups, or give "
                          "poses.file with poses.use=fixed",
                          MOST_MATCHED);
    if (!o->poses_path)
        return o->use == ULM_POSES_AUTO ? ULM_OK : ulm_refuse(err, "poses.use needs poses.file");
    g_autofree char *path = ulm_literal_path(o->poses_path[0]);
    g_autofree char *given = identity_of(path), *written = identity_of(s->table_path);
    if (g_str_equal(given, written))
        return ulm_refuse(err, "%s: would be overwritten; name another folder after -o", path);
    return ulm_read_pose_table(path, s->count, s->poses, err);
}

static ulm_status read_inputs(const stitching *s, ulm_error *err) {
    for (size_t i = 0; i < s->count; i++) {
        s->parts[i].path = ulm_result_path(s->names[i]);
        ULM_TRY(ulm_part_survey(s->comm, &s->parts[i], err));
    }
    ULM_TRY(ulm_agree(s->comm, check_parts(s, err), err));
    return ulm_agree(s->comm, read_poses(s, err), err);
}

static ulm_status find_poses(const stitching *s, ulm_error *err) {
    const ulm_stitch_options *o = &s->settings->stitch;
    const double wavelength_m = s->parts->wavelength_m;
    g_autoptr(GArray) sketches = g_array_set_size(ULM_ARRAY(ulm_sketch), (guint)s->count);
    g_array_set_clear_func(sketches, (GDestroyNotify)ulm_sketch_clear);
    g_autofree ulm_affine *starts = g_new(ulm_affine, s->count);
    g_autofree double *errors = g_new(double, s->count);
    for (size_t i = 0; i < s->count; i++) {
        g_auto(ulm_track_source) source = {0};
        ULM_TRY(ulm_track_source_open(s->comm, s->parts[i].path, &source, err));
        ULM_TRY(
            ulm_sketch_result(&source, wavelength_m, &g_array_index(sketches, ulm_sketch, i), err));
        starts[i] = ulm_rigid_rescaled(s->poses[i], 1 / wavelength_m);
    }
    const double shift_m = !isnan(o->shift_m) ? o->shift_m
                           : o->poses_path    ? usual_shift_m
                                              : INFINITY;
    const ulm_arrangement a = {s->comm,
                               s->count,
                               ULM_ITEMS(sketches, ulm_sketch),
                               s->names,
                               o->poses_path ? starts : NULL,
                               o->turn_rad,
                               shift_m / wavelength_m,
                               wavelength_m,
                               s->listener};
    ULM_TRY(ulm_arrange(&a, s->poses, errors, err));
    for (size_t i = 0; i < s->count; i++) {
        s->poses[i] = ulm_rigid_rescaled(s->poses[i], wavelength_m);
        s->parts[i].error_m = errors[i] * wavelength_m;
        const double(*m)[4] = s->poses[i].rows;
        if (i > 0)
            ulm_say(s->listener,
                    "%s: at (%.3f, %.3f, %.3f) mm, turned by %.2f degrees; standard error %.2g um",
                    s->names[i], 1e3 * m[0][3], 1e3 * m[1][3], 1e3 * m[2][3],
                    ulm_rigid_turn_rad(&s->poses[i]) * 180 / M_PI, 1e6 * s->parts[i].error_m);
    }
    return ULM_OK;
}

static ulm_status fill(const stitching *s, ulm_result_header *header, ulm_timer *timer,
                       ulm_projections *projections, ulm_frames_file *file, ulm_error *err) {
    g_auto(ulm_map) map = ulm_map_new(&header->map_grid, s->folder, ULM_MAP_VOXELS_IN_MEMORY);
    g_auto(ulm_coverage) coverage =
        ulm_coverage_new(&map.grid, header->positions, header->n_positions);
    const ulm_rate_source rates = {ulm_brick_rates, &coverage};
    ULM_TRY(ulm_join_rows(s->comm, s->parts, s->count, file->file, &map, &header->tracks,
                          s->listener, err));
    ulm_lap(timer, ULM_STAGE_MAP);
    ULM_TRY(ulm_error_at(ulm_frames_file_leave_to_rank_zero(file, err), s->path, err));
    ULM_TRY(ulm_agree(
        s->comm, file->file >= 0 ? ulm_put_mosaics(file->file, s->parts, s->count, err) : ULM_OK,
        err));
    ULM_TRY(ulm_error_at(ulm_write_maps(s->comm, &map, &rates, file->file, projections, err),
                         s->path, err));
    return ulm_error_at(ulm_write_header(s->comm, timer, header, file->file, err), s->path, err);
}

static ulm_status write_outputs(const stitching *s, ulm_timer *timer, ulm_error *err) {
    g_auto(ulm_joined_header) joined = {0};
    ULM_TRY(ulm_join_headers(s->comm, s->parts, s->count, &joined, err));
    g_autofree char *source = g_strconcat("stitch ", s->settings->source, NULL);
    g_autofree char *settings = ulm_params_text(&ulm_stitch_table, &s->settings->stitch, NULL);
    ulm_result_header *header = &joined.header;
    header->source = g_strchomp(source);
    header->settings = settings;
    g_auto(ulm_projections) projections = ulm_projections_new(&header->map_grid);
    ulm_frames_file file;
    ulm_status status =
        ulm_frames_file_open(s->comm, s->path, ulm_result_lay_out, header, &file, err);
    if (status == ULM_OK)
        status = fill(s, header, timer, &projections, &file, err);
    ULM_TRY(ulm_frames_file_close(&file, status, err));
    if (ulm_rank(s->comm) == 0)
        status = ulm_write_pose_table(s->table_path, s->count, s->poses, s->names, err);
    ULM_TRY(ulm_agree(s->comm, status, err));
    const ulm_report_job job = {s->path, s->folder, .projections = &projections, .svg_only = true,
                                .listener = s->listener};
    ULM_TRY(ulm_report_write(s->comm, &job, err));
    ulm_say(s->listener, "wrote %s, with %zu tracks", s->path, header->tracks);
    return ULM_OK;
}

ulm_status ulm_stitch(MPI_Comm comm, const char *const *result_paths, const ulm_settings *settings,
                      const char *folder, const ulm_listener *listener, ulm_error *err) {
    ULM_TRY(ulm_settings_expect(settings, ULM_STITCHING, err));
    const size_t count = g_strv_length((char **)result_paths);
    if (count < 2)
        return ulm_refuse(err, "stitching needs two results or more");
    g_auto(stitching) s = {comm,
                           settings,
                           ulm_listener_of(comm, listener),
                           result_paths,
                           count,
                           folder,
                           g_build_filename(folder, "result.h5", NULL),
                           g_build_filename(folder, "poses.csv", NULL),
                           g_new0(ulm_part, count),
                           g_new0(ulm_affine, count)};
    ulm_timer timer = ulm_timer_start();
    ULM_TRY(read_inputs(&s, err));
    ULM_TRY(ulm_make_shared_folder(comm, folder, err));
    if (!poses_are_fixed(&s))
        ULM_TRY(find_poses(&s, err));
    ulm_lap(&timer, ULM_STAGE_MOTION);
    for (size_t i = 0; i < count; i++)
        s.parts[i].pose = s.poses[i];
    return write_outputs(&s, &timer, err);
}
