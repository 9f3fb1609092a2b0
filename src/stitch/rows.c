#include "stitch/rows.h"

#include "base/progress.h"
#include "stitch/rigid.h"

enum { POINTS_AT_ONCE = 1 << 16 };

typedef struct {
    MPI_Comm comm;
    hid_t file;
    ulm_map *map;
    const ulm_part *part;
    size_t frames, points, track_rows; /* of the parts before */
    size_t tracks;                     /* of the rounds before */
    GArray *rows;                      /* this rank's, in this round */
    size_t first_row, own_tracks;      /* likewise */
    ulm_status status;
    ulm_error error;
} joiner;

static void move_point(const ulm_affine *pose, ulm_point *point) {
    const ulm_point own = *point;
    ulm_affine_apply(pose, own.position_m, point->position_m);
    ULM_EACH_AXIS (i) {
        double variance = 0;
        ULM_EACH_AXIS (k)
            variance += ulm_square(pose->rows[i][k] * own.error_m[k]);
        point->error_m[i] = (float)sqrt(variance);
    }
}

static ulm_status copy_points(const joiner *j, hid_t from, ulm_error *err) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    for (size_t first = (size_t)ulm_rank(j->comm) * POINTS_AT_ONCE; first < j->part->points;
         first += (size_t)ulm_ranks(j->comm) * POINTS_AT_ONCE) {
        const size_t count = MIN(POINTS_AT_ONCE, j->part->points - first);
        ULM_TRY(ulm_error_at(ulm_table_read_part(from, &ulm_point_table, first, count,
                                                 g_array_set_size(points, 0), err),
                             j->part->path, err));
        for (size_t i = 0; i < count; i++) {
            ulm_point *point = &g_array_index(points, ulm_point, i);
            if ((uint64_t)point->frame >= j->part->frames)
                return ulm_refuse(err, "%s: row %zu of /localizations is outside /frames",
                                  j->part->path, first + i);
            move_point(&j->part->pose, point);
        }
        ulm_shift_points(points, j->frames);
        ULM_TRY(ulm_table_write(j->file, &ulm_point_table, j->points + first, points, err));
    }
    return ULM_OK;
}

static void take_track(void *context, const ulm_track *track) {
    joiner *j = context;
    j->first_row = j->rows->len ? j->first_row : track->first_row;
    for (const ulm_track_row *own = track->rows; own < track->rows + track->count; own++) {
        ulm_track_row row = *own;
        row.track = (int64_t)j->own_tracks;
        row.frame += (int64_t)j->frames;
        ulm_affine_apply(&j->part->pose, own->position_m, row.position_m);
        ulm_rigid_turn(&j->part->pose, own->velocity_m_s, row.velocity_m_s);
        g_array_append_val(j->rows, row);
    }
    j->own_tracks++;
}

static ulm_status store_round(joiner *j, ulm_error *err) {
    g_autoptr(GArray) counts = g_array_append_vals(ULM_ARRAY(size_t), &j->own_tracks, 1);
    ulm_gather_all(j->comm, counts);
    size_t before = 0;
    for (int rank = 0; rank < ulm_ranks(j->comm); rank++) {
        before = rank == ulm_rank(j->comm) ? j->tracks : before;
        j->tracks += g_array_index(counts, size_t, rank);
    }
    for (guint i = 0; i < j->rows->len; i++)
        g_array_index(j->rows, ulm_track_row, i).track += (int64_t)before;
    ULM_TRY(ulm_agree(
        j->comm,
        ulm_table_write(j->file, &ulm_track_table, j->track_rows + j->first_row, j->rows, err),
        err));
    return ulm_map_draw(j->map, j->comm, j->rows, err);
}

static void end_round(void *context) {
    joiner *j = context;
    if (j->status == ULM_OK)
        j->status = store_round(j, &j->error);
    g_array_set_size(j->rows, 0);
    j->own_tracks = 0;
}

ulm_status ulm_join_rows(MPI_Comm comm, const ulm_part *parts, size_t count, hid_t file,
                         ulm_map *map, size_t *tracks, const ulm_listener *listener,
                         ulm_error *err) {
    const ulm_progress progress = ulm_progress_begin(listener, "merging");
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    joiner j = {comm, file, map, .rows = rows};
    for (size_t i = 0; i < count; i++) {
        g_auto(ulm_track_source) source = {0};
        j.part = &parts[i];
        ULM_TRY(ulm_track_source_open(comm, j.part->path, &source, err));
        ULM_TRY(ulm_agree(comm, copy_points(&j, source.file, err), err));
        ULM_TRY(ulm_each_track(&source, take_track, end_round, &j, err));
        if (j.status != ULM_OK) {
            *err = j.error;
            return j.status;
        }
        j.frames += j.part->frames;
        j.points += j.part->points;
        j.track_rows += j.part->track_rows;
        ulm_progress_report(&progress, (double)(i + 1) / (double)count);
    }
    *tracks = j.tracks;
    return ULM_OK;
}
