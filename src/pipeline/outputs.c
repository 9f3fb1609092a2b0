/* Rank 0 streams the tables and the ranks' compressed bricks into result.h5, a piece at a time. */
#include "analysis/report.h"
#include "base/files.h"
#include "pipeline/phases.h"

enum { BYTES_PER_ROUND = 64 << 20 }; /* from all ranks together */

typedef struct {
    ulm_running *run;
    const ulm_spool *spool;
    const ulm_map *map;
    ulm_result_header *header;
    ulm_projections *projections;
} outputs;

static ulm_status copy_points(const outputs *o, hid_t file, ulm_error *err) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    for (size_t e = 0, written = 0; e < o->header->ensembles; e++, written += points->len) {
        o->header->first_frames[e] = (int64_t)o->run->study->ensembles[e].first_frame;
        o->header->pauses_s[e] = o->run->study->ensembles[e].pause_s;
        ULM_TRY(ulm_load_points(o->run->checkpoints, e, o->run->calibrated_on, points,
                                &o->header->clutter_ranks[e], err));
        ULM_TRY(ulm_table_write(file, &ulm_point_table, written, points, err));
    }
    return ULM_OK;
}

static ulm_status copy_tracks(const ulm_spool *spool, hid_t file, ulm_error *err) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    for (size_t i = 0, tracks = 0, written = 0; i < spool->files->len; i++, written += rows->len) {
        const ulm_spooled *spooled = &g_array_index(spool->files, ulm_spooled, i);
        g_autofree char *path = ulm_spooled_path(spool, spooled);
        ULM_TRY(ulm_table_load(path, &ulm_track_table, g_array_set_size(rows, 0), err));
        for (guint r = 0; r < rows->len; r++)
            g_array_index(rows, ulm_track_row, r).track += (int64_t)tracks;
        tracks += spooled->tracks;
        ULM_TRY(ulm_table_write(file, &ulm_track_table, written, rows, err));
    }
    return ULM_OK;
}

static ulm_status write_images(const ulm_running *run, hid_t file, ulm_error *err) {
    const ulm_grid *grid = &run->study->imaging.grid;
    size_t voxels = ulm_box_voxels(ulm_grid_box(grid)), frames = 0;
    g_autofree float *power = g_new0(float, voxels), *envelope = g_new0(float, voxels);
    float *const images[ULM_IMAGES] = {[ULM_POWER_DOPPLER] = power, [ULM_B_MODE] = envelope};
    for (size_t e = 0; e < run->study->n_ensembles; e++)
        ULM_TRY(
            ulm_add_saved_images(run->checkpoints, e, run->calibrated_on, images, &frames, err));
    for (size_t v = 0; v < voxels; v++) {
        power[v] /= (float)frames;
        envelope[v] = sqrtf(envelope[v] / (float)frames);
    }
    return ulm_result_put_images(file, grid, images, err);
}

static ulm_status write_tables(const outputs *o, hid_t file, ulm_error *err) {
    ULM_TRY(ulm_result_lay_out(file, o->header, err));
    ULM_TRY(copy_points(o, file, err));
    ULM_TRY(write_images(o->run, file, err));
    return copy_tracks(o->spool, file, err);
}

/* Collective; only rank 0 has a file. It goes on after a failure, so that no rank is left waiting.
 */
static ulm_status write_maps(const outputs *o, hid_t file, ulm_status status, ulm_error *err) {
    MPI_Comm world = o->run->world;
    const guint my_bytes = MAX(BYTES_PER_ROUND / (guint)ulm_ranks(world), 1);
    g_autoptr(ulm_brick_packer) packer = ulm_brick_packer_new();
    g_autoptr(GArray) packed = ULM_ARRAY(char);
    g_autofree ulm_brick *brick = g_new(ulm_brick, 1);
    size_t cursor = 0;
    for (double unfinished = 1; unfinished > 0; ulm_sum(world, &unfinished, 1)) {
        g_array_set_size(packed, 0);
        while (packed->len < my_bytes && ulm_map_next_brick(o->map, &cursor, brick)) {
            ulm_brick_pack(packer, brick, packed);
            ulm_projections_add(o->projections, brick);
        }
        unfinished = packed->len >= my_bytes;
        ulm_gather(world, packed);
        if (ulm_rank(world) == 0 && status == ULM_OK)
            status = ulm_result_put_bricks(file, packed, err);
    }
    ulm_projections_sum(o->projections, world);
    return status;
}

static void average_times(const outputs *o) {
    ulm_lap(&o->run->timer, ULM_STAGE_WRITE);
    o->header->timer = o->run->timer;
    for (size_t stage = 0; stage < ULM_STAGES; stage++)
        o->header->timer.seconds[stage] /= ulm_ranks(o->run->world);
    ulm_sum(o->run->world, o->header->timer.seconds, ULM_STAGES);
}

ulm_status ulm_write_outputs(ulm_running *run, const ulm_spool *spool, const ulm_map *map,
                             ulm_result_header *header, const char *folder, ulm_error *err) {
    g_auto(ulm_projections) projections = ulm_projections_new(&map->grid);
    const outputs o = {run, spool, map, header, &projections};
    const bool writer = ulm_rank(run->world) == 0;
    g_autofree char *path = g_build_filename(folder, "result.h5", NULL),
                    *draft = ulm_draft_path(path);
    ulm_h5 file = H5I_INVALID_HID;
    ulm_status status = writer ? ulm_h5_create(draft, &file, err) : ULM_OK;
    if (writer && status == ULM_OK)
        status = write_tables(&o, file, err);
    status = write_maps(&o, file, status, err);
    average_times(&o);
    if (writer && status == ULM_OK)
        status = ulm_result_sign(file, header, err);
    if (writer)
        status = ulm_h5_publish(&file, draft, path, status, err);
    if (writer && status == ULM_OK) {
        g_autofree char *page = ulm_report_page(header, &projections);
        g_autofree char *page_path = g_build_filename(folder, "report.html", NULL);
        status = ulm_write_text(page_path, page, err);
    }
    return ulm_agree(run->world, status, err);
}
