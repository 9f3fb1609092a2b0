#include "formats/result.h"

#include <string.h>

enum { VERSION = 1, MAPS = 3, RATE = MAPS /* one more, which is no part of a brick */ };

#define SINGULAR_VALUES "ensembles/singular_values"

static const ulm_brick_map maps[MAPS + 1] = {
    {"maps/density", "tracks", offsetof(ulm_brick, density), 1, true},
    {"maps/speed", "m/s", offsetof(ulm_brick, speed_m_s), 1},
    {"maps/velocity", "m/s", offsetof(ulm_brick, velocity_m_s), 3},
    {"maps/rate", "tracks/s", 0, 1},
};

static const ulm_column ensemble_columns[] = {
    {"ensembles/first_frame", ULM_COLUMN_INT64, 1, offsetof(ulm_ensemble_record, first_frame)},
    {"ensembles/clutter_rank", ULM_COLUMN_INT64, 1, offsetof(ulm_ensemble_record, clutter_rank),
     .optional = true},
};

static const ulm_table ensemble_table = {ensemble_columns, G_N_ELEMENTS(ensemble_columns),
                                         sizeof(ulm_ensemble_record)};

static ulm_status put_frames(hid_t file, const ulm_result_header *h, ulm_error *err) {
    g_autofree double *times_s = g_new(double, h->frames);
    const ulm_ensemble_record *e = h->per_ensemble;
    double paused_s = 0;
    for (size_t f = 0; f < h->frames; f++) {
        if (e + 1 < h->per_ensemble + h->ensembles && e[1].first_frame == (int64_t)f)
            paused_s += (++e)->pause_s;
        times_s[f] = h->times_s ? h->times_s[f] : paused_s + (double)f / h->frame_rate_hz;
    }
    const ulm_h5_shape frames = {1, {h->frames}};
    ULM_TRY(ulm_h5_put(file, "frames/time", H5T_NATIVE_DOUBLE, frames, times_s, err));
    ULM_TRY(ulm_h5_set_text(file, "frames/time", "unit", "s", err));
    ULM_TRY(ulm_table_put(file, &ulm_motion_table, h->motion, err));
    g_autoptr(GArray) ensembles =
        g_array_append_vals(ULM_ARRAY(ulm_ensemble_record), h->per_ensemble, (guint)h->ensembles);
    return ulm_table_put(file, &ensemble_table, ensembles, err);
}

static const ulm_column position_columns[] = {
    {"positions/pose", ULM_COLUMN_FLOAT64, 12, offsetof(ulm_position, pose)},
    {"positions/span", ULM_COLUMN_FLOAT64, 6, offsetof(ulm_position, span_m), "m"},
    {"positions/seconds", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_position, seconds), "s"},
    {"positions/error", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_position, error_m), "m"},
    {"positions/first_frame", ULM_COLUMN_INT64, 1, offsetof(ulm_position, first_frame)},
};

static const ulm_table position_table = {position_columns, G_N_ELEMENTS(position_columns),
                                         sizeof(ulm_position)};

static size_t frames_in(const ulm_result_header *h, size_t e) {
    return (e + 1 < h->ensembles ? (size_t)h->per_ensemble[e + 1].first_frame : h->frames) -
           (size_t)h->per_ensemble[e].first_frame;
}

static ulm_status put_singular_values(hid_t file, const ulm_result_header *h, ulm_error *err) {
    size_t longest = 0;
    for (size_t e = 0; e < h->ensembles; e++)
        longest = MAX(longest, frames_in(h, e));
    g_autoptr(GArray) padded = ULM_ARRAY(float);
    for (size_t e = 0; e < h->ensembles; e++) {
        const float *own = ULM_ITEMS(h->singular_values, float) + h->per_ensemble[e].first_frame;
        for (size_t k = 0; k < longest; k++)
            g_array_append_vals(padded, k < frames_in(h, e) ? own + k : &(float){NAN}, 1);
    }
    return ulm_h5_put(file, SINGULAR_VALUES, H5T_NATIVE_FLOAT,
                      (ulm_h5_shape){2, {h->ensembles, longest}}, padded->data, err);
}

static const ulm_column element_columns[] = {
    {"aberration/position", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_element, position_m), "m"},
    {"aberration/size", ULM_COLUMN_FLOAT64, 2, offsetof(ulm_element, size_m), "m"},
};
static const ulm_table element_table = {element_columns, G_N_ELEMENTS(element_columns),
                                        sizeof(ulm_element)};

static const ulm_column screen_columns[] = {
    {"aberration/delay", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_screen_entry, delay_s), "s"},
    {"aberration/weight", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_screen_entry, weight)},
};

static const ulm_table screen_table = {screen_columns, G_N_ELEMENTS(screen_columns),
                                       sizeof(ulm_screen_entry)};

static ulm_status put_screen(hid_t file, const ulm_screen *screen,
                             const ulm_acquisition *acquisition, ulm_error *err) {
    g_autoptr(GArray) elements =
        g_array_append_vals(ULM_ARRAY(ulm_element), acquisition->elements, (guint)screen->count);
    ULM_TRY(ulm_table_put(file, &element_table, elements, err));
    ULM_TRY(ulm_h5_set_numbers(file, "aberration", "assumed_sound_speed", 1,
                               &acquisition->sound_speed_m_s, err));
    g_autoptr(GArray) rows =
        g_array_append_vals(ULM_ARRAY(ulm_screen_entry), screen->elements, (guint)screen->count);
    ULM_TRY(ulm_table_put(file, &screen_table, rows, err));
    ULM_TRY(ulm_h5_set_numbers(file, "aberration", "gain_db", 1, &screen->gain_db, err));
    return ulm_h5_set_numbers(file, "aberration", "sound_speed", 1, &screen->sound_speed_m_s, err);
}

double ulm_mean_seconds(const ulm_result_header *h, ulm_stage stage) {
    double sum = 0;
    for (guint rank = 0; rank < h->records->len; rank++)
        sum += ulm_stage_seconds(&g_array_index(h->records, ulm_rank_record, rank).timer, stage);
    return sum / h->records->len;
}

static const ulm_column record_columns[] = {
    {"performance/bytes_sent", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_rank_record, timer.bytes_sent)},
    {"performance/peak_bytes", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_rank_record, peak_bytes)},
};

static char *stage_dataset(ulm_stage stage) {
    return g_strconcat("performance/seconds/", ulm_stage_names[stage], NULL);
}

static ulm_column stage_column(ulm_stage stage, const char *dataset) {
    return (ulm_column){dataset, ULM_COLUMN_FLOAT64, ULM_ACTIVITIES,
                        offsetof(ulm_rank_record, timer.seconds) +
                            stage * sizeof(double[ULM_ACTIVITIES])};
}

static ulm_status put_performance(hid_t file, const ulm_result_header *h, ulm_error *err) {
    ULM_TRY(ulm_table_put(
        file, &(ulm_table){record_columns, G_N_ELEMENTS(record_columns), sizeof(ulm_rank_record)},
        h->records, err));
    for (ulm_stage stage = 0; stage < ULM_STAGES; stage++) {
        g_autofree char *name = stage_dataset(stage);
        const ulm_column column = stage_column(stage, name);
        ULM_TRY(ulm_table_put(file, &(ulm_table){&column, 1, sizeof(ulm_rank_record)}, h->records,
                              err));
    }
    g_autofree char *activities = g_strjoinv(", ", (char **)ulm_activity_names);
    ULM_TRY(ulm_h5_set_text(file, "performance/seconds", "columns", activities, err));
    ULM_TRY(ulm_h5_set_numbers(file, "performance", "teams", 1, &(double){h->teams}, err));
    ULM_TRY(
        ulm_h5_set_numbers(file, "performance", "blocks", 1, &(double){(double)h->blocks}, err));
    return ulm_h5_set_numbers(file, "performance", "ensembles", 1, &(double){(double)h->detected},
                              err);
}

ulm_status ulm_result_lay_out(hid_t file, const void *header, ulm_error *err) {
    const ulm_result_header *h = header;
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(ulm_table_create(file, &ulm_point_table, h->points, err));
    ULM_TRY(ulm_table_create(file, &ulm_track_table, h->track_rows, err));
    g_auto(ulm_h5) group = H5Gcreate2(file, "maps", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    ULM_TRY(ulm_h5_set_numbers(group, ".", "origin", 3, h->map_grid.origin_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, "maps", "step", 3, h->map_grid.step_m, err));
    for (size_t map = 0; map < MAPS; map++)
        ULM_TRY(ulm_brick_map_create(file, &maps[map], &h->map_grid, err));
    if (h->n_positions == 0)
        return ULM_OK;
    g_autoptr(GArray) positions =
        g_array_append_vals(ULM_ARRAY(ulm_position), h->positions, (guint)h->n_positions);
    ULM_TRY(ulm_table_put(file, &position_table, positions, err));
    return ulm_brick_map_create(file, &maps[RATE], &h->map_grid, err);
}

ulm_status ulm_result_sign(hid_t file, const ulm_result_header *h, ulm_error *err) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *created = g_date_time_format(now, "%FT%TZ");
    const int64_t tracks = (int64_t)h->tracks;
    ULM_TRY(put_frames(file, h, err));
    if (h->screen->count > 0)
        ULM_TRY(put_screen(file, h->screen, h->acquisition, err));
    ULM_TRY(put_singular_values(file, h, err));
    if (h->psf_width_m[0] > 0)
        ULM_TRY(ulm_h5_set_numbers(file, "localizations", "psf_width", 3, h->psf_width_m, err));
    ULM_TRY(ulm_h5_set(file, "tracks", "count", H5T_NATIVE_INT64, (ulm_h5_shape){0}, &tracks, err));
    ULM_TRY(ulm_h5_set(file, ".", "ranks", H5T_NATIVE_INT, (ulm_h5_shape){0}, &h->ranks, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "wavelength", 1, &h->wavelength_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "frame_rate", 1, &h->frame_rate_hz, err));
    const char *const texts[][2] = {{"created", created},
                                    {"configuration", h->source},
                                    {"settings", h->settings},
                                    {"inputs", h->inputs},
                                    {"kernels", h->kernels}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        ULM_TRY(ulm_h5_set_text(file, ".", texts[i][0], texts[i][1], err));
    return put_performance(file, h, err);
}

const char *const ulm_image_names[ULM_IMAGES] = {"images/power_doppler", "images/b_mode"};

ulm_status ulm_result_put_images(hid_t file, const ulm_grid *grid, float *const images[ULM_IMAGES],
                                 ulm_error *err) {
    const ulm_h5_shape shape = {
        3, {(hsize_t)grid->size[2], (hsize_t)grid->size[1], (hsize_t)grid->size[0]}};
    for (size_t i = 0; i < ULM_IMAGES; i++)
        ULM_TRY(ulm_h5_put(file, ulm_image_names[i], H5T_NATIVE_FLOAT, shape, images[i], err));
    ULM_TRY(ulm_h5_set_numbers(file, "images", "origin", 3, grid->origin_m, err));
    return ulm_h5_set_numbers(file, "images", "step", 3, grid->step_m, err);
}

void ulm_brick_pack(ulm_brick_packer *packer, const ulm_brick *brick, const float *rates_hz,
                    GArray *packed) {
    for (uint32_t map = 0; map < MAPS + (rates_hz != NULL); map++)
        ulm_pack_chunk(packer, maps, map, brick->low, map == RATE ? (const void *)rates_hz : brick,
                       packed);
}

ulm_status ulm_result_put_bricks(hid_t file, const GArray *packed, ulm_error *err) {
    return ulm_put_chunks(file, maps, MAPS + ulm_h5_has(file, maps[RATE].name), packed, err);
}

ulm_status ulm_result_open(const char *path, ulm_h5 *file, ulm_error *err) {
    ULM_TRY(ulm_h5_open(path, file, err));
    return ulm_error_at(ulm_h5_check_version(*file, VERSION, err), path, err);
}

char *ulm_result_describe(hid_t file) {
    g_auto(ulm_h5) group = H5Gopen2(file, "maps", H5P_DEFAULT),
                   tracks = H5Gopen2(file, "tracks", H5P_DEFAULT);
    double step_m[3], count = 0;
    if (!ulm_h5_attribute(group, "step", 3, step_m) ||
        !ulm_h5_attribute(tracks, "count", 1, &count))
        return NULL;
    const ulm_h5_shape size = ulm_h5_shape_of(file, maps[0].name);
    g_autofree char *version = ulm_h5_text(file, "vasculum_version");
    g_autofree char *created = ulm_h5_text(file, "created");
    const size_t count_joined = ulm_table_rows(file, &position_table);
    g_autofree char *joined = count_joined
                                  ? g_strdup_printf("  stitched from %zu positions\n", count_joined)
                                  : g_strdup("");
    return g_strdup_printf("  result of vasculum %s, made %s\n"
                           "  frames: %zu\n  localizations: %zu\n  tracks: %.0f, with %zu rows\n"
                           "  maps: %zu x %zu x %zu voxels (x, y, z) of %.4g um\n%s",
                           version ? version : "?", created ? created : "?",
                           (size_t)ulm_h5_shape_of(file, "frames/time").size[0],
                           ulm_table_rows(file, &ulm_point_table), count,
                           ulm_table_rows(file, &ulm_track_table), (size_t)size.size[2],
                           (size_t)size.size[1], (size_t)size.size[0], step_m[0] * 1e6, joined);
}

static void *keep(ulm_stored_result *r, void *block) {
    g_ptr_array_add(r->owned, block);
    return block;
}

static const char *text_of(ulm_stored_result *r, const char *attribute) {
    const char *text = keep(r, ulm_h5_text(r->file, attribute));
    return text ? text : "";
}

/* Leaves them if there is no such attribute. */
static bool read_attribute(hid_t file, const char *object, const char *name, size_t count,
                           double *numbers) {
    g_auto(ulm_h5) opened = H5Oopen(file, object, H5P_DEFAULT);
    return ulm_h5_attribute(opened, name, count, numbers);
}

static ulm_status read_grid(hid_t file, const char *group, const char *dataset, ulm_grid *grid,
                            ulm_error *err) {
    const ulm_h5_shape shape = ulm_h5_shape_of(file, dataset);
    bool sound = shape.rank == 3 && read_attribute(file, group, "origin", 3, grid->origin_m) &&
                 read_attribute(file, group, "step", 3, grid->step_m);
    ULM_EACH_AXIS (k) {
        sound &= shape.size[2 - k] >= 1 && shape.size[2 - k] <= 1 << 24 &&
                 fabs(grid->origin_m[k]) < 1e3 && grid->step_m[k] > 1e-12 && grid->step_m[k] < 1e3;
        grid->size[k] = (int)shape.size[2 - k];
    }
    return sound ? ULM_OK : ulm_refuse(err, "not a result: /%s is missing or has no grid", dataset);
}

static ulm_status read_if_stored(hid_t file, const ulm_table *table, GArray *rows, ulm_error *err) {
    return ulm_h5_has(file, table->columns[table->n_columns - 1].name)
               ? ulm_table_read(file, table, rows, err)
               : ULM_OK;
}

static ulm_status read_frames(ulm_stored_result *r, ulm_error *err) {
    ulm_result_header *h = &r->header;
    g_autoptr(GArray) ensembles = ULM_ARRAY(ulm_ensemble_record);
    if (ulm_h5_has(r->file, ensemble_columns[0].name))
        ULM_TRY(ulm_table_read(r->file, &ensemble_table, ensembles, err));
    ULM_TRY(read_if_stored(r->file, &ulm_motion_table, h->motion, err));
    if (ulm_h5_has(r->file, "frames/time"))
        ULM_TRY(ulm_h5_read_all(r->file, "frames/time", 1 << 28, &r->times_s, err));
    if (ulm_h5_has(r->file, SINGULAR_VALUES))
        ULM_TRY(ulm_h5_read_all(r->file, SINGULAR_VALUES, 1 << 28, &r->singular_values, err));
    h->frames = r->times_s.count;
    ulm_ensemble_record *records = keep(r, g_array_steal(ensembles, &h->ensembles));
    h->per_ensemble = records;
    /* In an ensemble that was not chosen, no frame is used or measured. */
    for (size_t f = 0, begun = 0; f < h->motion->len; f++) {
        const ulm_frame_motion *m = &g_array_index(h->motion, ulm_frame_motion, f);
        begun += begun < h->ensembles && records[begun].first_frame == (int64_t)f;
        if (begun > 0)
            records[begun - 1].used |= m->used || !isnan(m->shift_m[0]);
    }
    return ULM_OK;
}

static ulm_status read_screen(ulm_stored_result *r, ulm_error *err) {
    g_autoptr(GArray) entries = ULM_ARRAY(ulm_screen_entry), elements = ULM_ARRAY(ulm_element);
    ULM_TRY(read_if_stored(r->file, &screen_table, entries, err));
    ULM_TRY(read_if_stored(r->file, &element_table, elements, err));
    ulm_screen *screen = keep(r, ulm_screen_new(entries->len));
    for (guint e = 0; e < entries->len; e++)
        screen->elements[e] = g_array_index(entries, ulm_screen_entry, e);
    ulm_acquisition *probe = keep(r, g_new0(ulm_acquisition, 1));
    probe->elements = keep(r, g_array_steal(elements, &probe->n_elements));
    probe->sound_speed_m_s = NAN;
    read_attribute(r->file, "aberration", "gain_db", 1, &screen->gain_db);
    read_attribute(r->file, "aberration", "sound_speed", 1, &screen->sound_speed_m_s);
    read_attribute(r->file, "aberration", "assumed_sound_speed", 1, &probe->sound_speed_m_s);
    r->header.screen = screen;
    r->header.acquisition = probe;
    return ULM_OK;
}

static ulm_status read_positions(ulm_stored_result *r, ulm_error *err) {
    g_autoptr(GArray) positions = ULM_ARRAY(ulm_position);
    ULM_TRY(read_if_stored(r->file, &position_table, positions, err));
    for (guint i = 0; i < positions->len; i++) {
        const ulm_position *p = &g_array_index(positions, ulm_position, i);
        bool sound = ulm_affine_invert(&p->pose, &(ulm_affine){0}) && p->seconds >= 0;
        ULM_EACH_AXIS (k)
            sound &= p->span_m[k][0] <= p->span_m[k][1] && p->span_m[k][1] - p->span_m[k][0] < 1e3;
        if (!sound)
            return ulm_refuse(err, "row %u of /positions is damaged", i);
    }
    r->header.positions = keep(r, g_array_steal(positions, &r->header.n_positions));
    return ULM_OK;
}

static ulm_status read_parts(ulm_stored_result *r, ulm_error *err) {
    ulm_result_header *h = &r->header;
    ULM_TRY(read_grid(r->file, "maps", maps[0].name, &h->map_grid, err));
    if (ulm_h5_has(r->file, ulm_image_names[ULM_POWER_DOPPLER]))
        ULM_TRY(
            read_grid(r->file, "images", ulm_image_names[ULM_POWER_DOPPLER], &r->image_grid, err));
    double tracks = 0, *psf_width_m = keep(r, g_new0(double, 3));
    read_attribute(r->file, "tracks", "count", 1, &tracks);
    read_attribute(r->file, "localizations", "psf_width", 3, psf_width_m);
    read_attribute(r->file, ".", "wavelength", 1, &h->wavelength_m);
    read_attribute(r->file, ".", "frame_rate", 1, &h->frame_rate_hz);
    h->psf_width_m = psf_width_m;
    h->points = ulm_table_rows(r->file, &ulm_point_table);
    h->track_rows = ulm_table_rows(r->file, &ulm_track_table);
    h->tracks = (size_t)fmin(fmax(tracks, 0), (double)h->track_rows);
    h->source = text_of(r, "configuration");
    h->settings = text_of(r, "settings");
    h->inputs = text_of(r, "inputs");
    r->created = text_of(r, "created");
    ULM_TRY(read_frames(r, err));
    ULM_TRY(read_screen(r, err));
    ULM_TRY(read_positions(r, err));
    ulm_column columns[ULM_STAGES];
    for (ulm_stage stage = 0; stage < ULM_STAGES; stage++)
        columns[stage] = stage_column(stage, keep(r, stage_dataset(stage)));
    return read_if_stored(r->file, &(ulm_table){columns, ULM_STAGES, sizeof(ulm_rank_record)},
                          h->records, err);
}

ulm_status ulm_result_read(const char *path, ulm_stored_result *r, ulm_error *err) {
    *r = (ulm_stored_result){.header = {.frame_rate_hz = NAN,
                                        .wavelength_m = NAN,
                                        .records = ULM_ARRAY(ulm_rank_record),
                                        .motion = ULM_ARRAY(ulm_frame_motion)},
                             .owned = g_ptr_array_new_with_free_func(g_free)};
    ULM_TRY(ulm_result_open(path, &r->file, err));
    return ulm_error_at(read_parts(r, err), path, err);
}

void ulm_stored_result_clear(ulm_stored_result *r) {
    ulm_h5_close(&r->file);
    ulm_rows_clear(&r->times_s);
    ulm_rows_clear(&r->singular_values);
    g_clear_pointer(&r->header.records, g_array_unref);
    g_clear_pointer(&r->header.motion, g_array_unref);
    g_clear_pointer(&r->owned, g_ptr_array_unref);
}

double ulm_result_setting(const ulm_stored_result *r, const char *key) {
    g_autofree char *start = g_strdup_printf("\n%s: ", key);
    const char *line = g_strrstr(r->header.settings, start);
    char *end = NULL;
    const double number = line ? g_ascii_strtod(line + strlen(start), &end) : NAN;
    return end && *end == '\n' ? number : NAN;
}

/* A brick at the map's edge is partly outside it, and zero there. */
static ulm_status read_brick(const ulm_grid *grid, const ulm_h5 datasets[MAPS], ulm_brick *brick,
                             ulm_error *err) {
    const hsize_t whole[4] = {ULM_BRICK_EDGE, ULM_BRICK_EDGE, ULM_BRICK_EDGE, 3}, corner[4] = {0};
    hsize_t start[4] = {0}, count[4] = {0, 0, 0, 3};
    ULM_EACH_AXIS (k) {
        start[2 - k] = (hsize_t)brick->low[k];
        count[2 - k] = (hsize_t)MIN(ULM_BRICK_EDGE, grid->size[k] - brick->low[k]);
    }
    memset(brick->density, 0, sizeof brick->density);
    for (size_t map = 0; map < MAPS; map++) {
        const int rank = maps[map].components > 1 ? 4 : 3;
        g_auto(ulm_h5) stored = H5Dget_space(datasets[map]),
                       held = H5Screate_simple(rank, whole, NULL);
        if (H5Sget_simple_extent_ndims(stored) != rank ||
            H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) < 0 ||
            H5Sselect_hyperslab(held, H5S_SELECT_SET, corner, NULL, count, NULL) < 0 ||
            H5Dread(datasets[map], map == 0 ? H5T_NATIVE_UINT32 : H5T_NATIVE_FLOAT, held, stored,
                    H5P_DEFAULT, (char *)brick + maps[map].offset) < 0)
            return ulm_refuse(err, "/%s is missing or damaged", maps[map].name);
    }
    return ULM_OK;
}

ulm_status ulm_result_each_brick(const ulm_stored_result *r, size_t share, size_t shares,
                                 ulm_brick_taker *take, void *context, ulm_error *err) {
    const ulm_grid *grid = &r->header.map_grid;
    g_auto(ulm_h5) density = H5Dopen2(r->file, maps[0].name, H5P_DEFAULT),
                   speed = H5Dopen2(r->file, maps[1].name, H5P_DEFAULT),
                   velocity = H5Dopen2(r->file, maps[2].name, H5P_DEFAULT),
                   layout = H5Dget_create_plist(density);
    hsize_t chunk[3] = {0}, bytes = 0;
    bool in_bricks = H5Pget_chunk(layout, 3, chunk) == 3; /* unless it has been repacked */
    ulm_box bricks = {0};
    ULM_EACH_AXIS (k) {
        in_bricks &= chunk[k] == ULM_BRICK_EDGE;
        bricks.size[k] = (grid->size[k] - 1) / ULM_BRICK_EDGE + 1;
    }
    g_autofree ulm_brick *brick = g_new0(ulm_brick, 1);
    for (size_t index = share; index < ulm_box_voxels(bricks); index += shares) {
        hsize_t corner[3];
        size_t rest = index;
        ULM_EACH_AXIS (k) {
            corner[2 - k] = rest % (size_t)bricks.size[k] * ULM_BRICK_EDGE;
            brick->low[k] = (int)corner[2 - k];
            rest /= (size_t)bricks.size[k];
        }
        if (in_bricks && (H5Dget_chunk_storage_size(density, corner, &bytes) < 0 || bytes == 0))
            continue;
        ULM_TRY(read_brick(grid, (ulm_h5[]){density, speed, velocity}, brick, err));
        take(context, brick);
    }
    return ULM_OK;
}
