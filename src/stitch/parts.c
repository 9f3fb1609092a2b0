#include "stitch/parts.h"

#include "parallel/world.h"
#include "stitch/coverage.h"
#include "stitch/rigid.h"

enum { MOST_VOXELS_ALONG = 1 << 15 };

/* The true pause is unknown. Any will keep `analyze` from following a heartbeat across it. */
static const double pause_s = 1;

ulm_status ulm_part_survey(MPI_Comm comm, ulm_part *part, ulm_error *err) {
    g_auto(ulm_track_source) s = {0};
    ULM_TRY(ulm_track_source_open(comm, part->path, &s, err));
    *part = (ulm_part){part->path,
                       s.map_grid,
                       s.image_grid,
                       s.wavelength_m,
                       s.frame_rate_hz,
                       ulm_used_seconds(&s),
                       s.n_frames,
                       ulm_table_rows(s.file, &ulm_point_table),
                       s.rows,
                       ulm_scaling(1),
                       NAN};
    return ULM_OK;
}

static void add_ensembles(ulm_joined_header *j, const ulm_stored_result *r) {
    const ulm_result_header *own = &r->header;
    const size_t before = j->header.frames,
                 width = own->ensembles ? r->singular_values.count / own->ensembles : 0;
    if (own->ensembles == 0)
        g_array_append_vals(j->ensembles, &(ulm_ensemble_record){(int64_t)before}, 1);
    for (size_t e = 0; e < own->ensembles; e++) {
        ulm_ensemble_record record = own->per_ensemble[e];
        record.first_frame += (int64_t)before;
        g_array_append_val(j->ensembles, record);
    }
    for (size_t f = 0, e = 0; f < own->frames; f++) {
        e += e + 1 < own->ensembles && own->per_ensemble[e + 1].first_frame == (int64_t)f;
        const size_t k = width ? f - (size_t)own->per_ensemble[e].first_frame : 0;
        const float value = k < width ? (float)r->singular_values.values[e * width + k] : NAN;
        g_array_append_val(j->header.singular_values, value);
    }
}

static void add_frames(ulm_joined_header *j, const ulm_part *part, const ulm_stored_result *r,
                       const ulm_rows *used) {
    const guint before = j->times_s->len;
    const double *own_s = r->times_s.values;
    const double delay_s =
        before ? ULM_ITEMS(j->times_s, double)[before - 1] + pause_s - own_s[0] : 0;
    for (size_t f = 0; f < part->frames; f++) {
        ulm_frame_motion turned = {{NAN, NAN, NAN}, {NAN, NAN, NAN}, .used = used->values[f] != 0};
        if (r->header.motion->len == part->frames) {
            const ulm_frame_motion *own = &g_array_index(r->header.motion, ulm_frame_motion, f);
            turned = *own;
            ulm_rigid_turn(&part->pose, own->shift_m, turned.shift_m);
            ulm_rigid_turn(&part->pose, own->turn_rad, turned.turn_rad);
        }
        g_array_append_val(j->header.motion, turned);
        g_array_append_vals(j->times_s, &(double){own_s[f] + delay_s}, 1);
    }
}

/* A part that was stitched itself brings all its positions. */
static void add_positions(ulm_joined_header *j, const ulm_part *part,
                          const ulm_result_header *own) {
    ulm_position whole = {ulm_scaling(1), .seconds = part->seconds};
    ulm_span_of(&part->map_grid, whole.span_m);
    for (size_t i = 0; i < MAX(own->n_positions, 1); i++) {
        ulm_position p = own->n_positions ? own->positions[i] : whole;
        p.pose = ulm_affine_after(&part->pose, &p.pose);
        p.first_frame += (int64_t)j->header.frames;
        p.error_m = hypot(p.error_m, part->error_m);
        g_array_append_val(j->positions, p);
        ulm_grid_extend(&j->header.map_grid,
                        ulm_voxels_covering(&j->header.map_grid, p.span_m, &p.pose));
    }
}

static bool ensembles_are_in_order(const ulm_result_header *h) {
    for (size_t e = 0; e < h->ensembles; e++) {
        const int64_t first = h->per_ensemble[e].first_frame;
        if ((size_t)first >= h->frames || (e ? first <= h->per_ensemble[e - 1].first_frame : first))
            return false;
    }
    return true;
}

static ulm_status add_part(ulm_joined_header *j, const ulm_part *part, ulm_error *err) {
    g_auto(ulm_stored_result) r = {0};
    g_auto(ulm_rows) used = {0};
    ULM_TRY(ulm_result_read(part->path, &r, err));
    ULM_TRY(ulm_error_at(ulm_h5_read_all(r.file, "frames/used", part->frames, &used, err),
                         part->path, err));
    if (r.header.frames != part->frames || used.count != part->frames ||
        !ensembles_are_in_order(&r.header))
        return ulm_refuse(err, "%s: its /ensembles do not follow its /frames", part->path);
    for (int k = 0; k < 3 && j->header.frames == 0; k++)
        j->psf_width_m[k] = r.header.psf_width_m[k];
    add_ensembles(j, &r);
    add_frames(j, part, &r, &used);
    add_positions(j, part, &r.header);
    j->header.frames += part->frames;
    j->header.points += part->points;
    j->header.track_rows += part->track_rows;
    g_string_append_printf(j->inputs, "%s %s\n", part->path, r.created);
    ULM_EACH_AXIS (k)
        if (j->header.map_grid.size[k] > MOST_VOXELS_ALONG)
            return ulm_refuse(
                err, "%s: at its pose the map would be over %d voxels long; are the poses in mm?",
                part->path, MOST_VOXELS_ALONG);
    return ULM_OK;
}

ulm_status ulm_join_headers(MPI_Comm comm, const ulm_part *parts, size_t count,
                            ulm_joined_header *j, ulm_error *err) {
    static const ulm_screen no_screen = {0}; /* each position has its own */
    *j = (ulm_joined_header){
        {parts->map_grid, .frame_rate_hz = parts->frame_rate_hz,
         .wavelength_m = parts->wavelength_m, .kernels = "", .ranks = ulm_ranks(comm),
         .records = ULM_ARRAY(ulm_rank_record), .motion = ULM_ARRAY(ulm_frame_motion),
         .singular_values = ULM_ARRAY(float), .psf_width_m = j->psf_width_m, .screen = &no_screen},
        ULM_ARRAY(ulm_ensemble_record),
        ULM_ARRAY(double),
        ULM_ARRAY(ulm_position),
        g_string_new("")};
    for (size_t i = 0; i < count; i++)
        ULM_TRY(ulm_agree(comm, add_part(j, &parts[i], err), err));
    j->header.ensembles = j->ensembles->len;
    j->header.per_ensemble = ULM_ITEMS(j->ensembles, ulm_ensemble_record);
    j->header.n_positions = j->positions->len;
    j->header.positions = ULM_ITEMS(j->positions, ulm_position);
    j->header.times_s = ULM_ITEMS(j->times_s, double);
    j->header.inputs = j->inputs->str;
    return ULM_OK;
}

void ulm_joined_header_clear(ulm_joined_header *j) {
    GArray **arrays[] = {&j->ensembles,      &j->times_s,       &j->positions,
                         &j->header.records, &j->header.motion, &j->header.singular_values};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(arrays[i], g_array_unref);
    if (j->inputs)
        g_string_free(g_steal_pointer(&j->inputs), true);
}
