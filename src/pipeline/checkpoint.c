#include "pipeline/checkpoint.h"

#include "formats/tables.h"

enum { VERSION = 1 };

/* Takes the text. */
static char *digest_of(char *text) {
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_free(text);
    return digest;
}

static char *digest_with(const ulm_study *study, const char *before, size_t ensemble) {
    const ulm_ensemble *e = &study->ensembles[ensemble];
    return digest_of(g_strdup_printf("%s\n%s %zu %zu", before, study->identities[e->file],
                                     e->first_in_file, e->frames));
}

ulm_checkpoints ulm_checkpoints_in(const char *output_folder, const ulm_study *study) {
    const char *const up_to_points[] = {"input.",    "probe.",      "grid.",
                                        "beamform.", "aberration.", "motion.",
                                        "clutter.",  "localize.",   NULL};
    ulm_config config = study->config;
    config.files = NULL; /* each ensemble's own file is added below */
    config.continuous = false;
    config.localize.weights_path = NULL; /* their content counts instead */
    g_autofree char *weights = study->weights.count ? ulm_weights_digest(&study->weights) : NULL;
    g_autofree char *settings = ulm_params_text(&ulm_config_table, &config, up_to_points);
    g_autofree char *start = g_strconcat(ulm_version(), settings, weights, NULL);
    const size_t count = study->n_ensembles;
    ulm_checkpoints c = {study, ulm_work_folder(output_folder), g_new0(char *, count + 1),
                         g_new0(char *, count + 1), count};
    for (size_t e = 0; e < count; e++)
        c.history[e] = digest_with(study, e ? c.history[e - 1] : start, e);
    return c;
}

void ulm_checkpoints_clear(ulm_checkpoints *c) {
    for (size_t e = 0; e < c->study->n_ensembles; e++)
        g_free(c->tracks[e]);
    g_free(c->tracks);
    g_free(c->folder);
    g_strfreev(c->history);
}

static char *path_of(const ulm_checkpoints *c, const char *kind, const char *digest) {
    return g_strdup_printf("%s/%s-%.24s.h5", c->folder, kind, digest);
}

static bool opens(const char *path, ulm_h5 *file) {
    ulm_error ignored;
    return ulm_h5_open(path, file, &ignored) == ULM_OK &&
           ulm_h5_check_version(*file, VERSION, &ignored) == ULM_OK;
}

typedef struct {
    const ulm_checkpoints *checkpoints;
    size_t ensemble;
    const void *content;
} saving;

/* Takes the path. */
static ulm_status save(char *path, ulm_h5_filler *fill, saving what, ulm_error *err) {
    ULM_SPEND_ON(ULM_STORING);
    const ulm_status status = ulm_h5_save(path, fill, &what, err);
    g_free(path);
    return status;
}

static ulm_status set_number(hid_t file, const char *name, double number, ulm_error *err) {
    return ulm_h5_set_numbers(file, ".", name, 1, &number, err);
}

enum { SURVEY_ARRAYS = 5 };

typedef struct {
    const char *name;
    hid_t type;
    hsize_t count;
    void *values;
    bool optional;
} survey_array;

static survey_array array_of(const ulm_survey *s, size_t index) {
    const ulm_calibration *c = &s->calibration;
    return (survey_array[SURVEY_ARRAYS]){
        {"optics", H5T_NATIVE_DOUBLE, sizeof c->optics / sizeof(double), (void *)&c->optics},
        {"psf", H5T_NATIVE_FLOAT, 2 * ulm_psf_length(&c->psf), c->psf.tables},
        {"screen", H5T_NATIVE_DOUBLE, ulm_screen_numbers(s->screen), ulm_screen_data(s->screen)},
        {"vessels", H5T_NATIVE_FLOAT, 1 + 3 * ULM_MOST_TRACED, s->vessels},
        {"sheet", H5T_NATIVE_DOUBLE, sizeof(ulm_delay_sheet) / sizeof(double), &s->screen->sheet,
         true}}[index];
}

static ulm_status fill_calibration(hid_t file, const void *context, ulm_error *err) {
    const saving *s = context;
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(ulm_h5_set_text(file, ".", "digest", s->checkpoints->history[s->ensemble], err));
    for (size_t i = 0; i < SURVEY_ARRAYS; i++) {
        const survey_array a = array_of(s->content, i);
        ULM_TRY(ulm_h5_put(file, a.name, a.type, (ulm_h5_shape){1, {a.count}}, a.values, err));
    }
    return set_number(file, "ensemble", (double)s->ensemble, err);
}

/* Which ensemble it came from is not known before it is read, so its name goes by the first. */
static char *calibration_path(const ulm_checkpoints *c) {
    return path_of(c, "calibration", c->history[0]);
}

ulm_status ulm_save_calibration(const ulm_checkpoints *c, const ulm_survey *survey,
                                ulm_error *err) {
    return save(calibration_path(c), fill_calibration, (saving){c, c->calibrated_on, survey}, err);
}

void ulm_load_calibration(ulm_checkpoints *c, ulm_survey *survey) {
    ULM_SPEND_ON(ULM_STORING);
    g_autofree char *path = calibration_path(c);
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    double ensemble = -1;
    if (!opens(path, &file) || !ulm_h5_attribute(file, "ensemble", 1, &ensemble) ||
        !(ensemble >= 0 && ensemble < (double)c->study->n_ensembles))
        return;
    g_autofree char *digest = ulm_h5_text(file, "digest");
    bool whole = g_strcmp0(digest, c->history[(size_t)ensemble]) == 0;
    for (size_t i = 0; i < SURVEY_ARRAYS && whole; i++) {
        const survey_array a = array_of(survey, i);
        if (a.optional && !ulm_h5_has(file, a.name))
            continue;
        g_auto(ulm_h5) dataset = H5Dopen2(file, a.name, H5P_DEFAULT);
        whole = ulm_h5_read_box(dataset, a.type, (hsize_t[]){0}, &a.count, a.values) >= 0;
    }
    if (whole)
        c->calibrated_on = (size_t)ensemble;
}

static char *points_digest(const ulm_checkpoints *c, size_t ensemble) {
    /* The word tells an ensemble that was too poor to calibrate on from one that was not. */
    return ensemble < c->calibrated_on
               ? digest_of(g_strconcat("alone ", c->history[ensemble], NULL))
               : digest_with(c->study, c->history[c->calibrated_on], ensemble);
}

static char *points_path(const ulm_checkpoints *c, size_t ensemble) {
    g_autofree char *digest = points_digest(c, ensemble);
    return path_of(c, "points", digest);
}

static ulm_status fill_points(hid_t file, const void *context, ulm_error *err) {
    const saving *s = context;
    const ulm_study *study = s->checkpoints->study;
    const ulm_findings *found = s->content;
    const ulm_h5_shape frames = {1, {study->ensembles[s->ensemble].frames}};
    const ulm_h5_shape voxels = {1, {ulm_box_voxels(ulm_grid_box(&study->imaging.grid))}};
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(set_number(file, "clutter_rank", (double)found->clutter_rank, err));
    ULM_TRY(ulm_h5_put(file, "singular_values", H5T_NATIVE_DOUBLE, frames, found->singular_values,
                       err));
    for (size_t i = 0; i < ULM_IMAGES && found->images[i]; i++)
        ULM_TRY(
            ulm_h5_put(file, ulm_image_names[i], H5T_NATIVE_FLOAT, voxels, found->images[i], err));
    ULM_TRY(ulm_table_put(file, &ulm_motion_table, found->motion, err));
    return ulm_table_put(file, &ulm_point_table, found->points, err);
}

ulm_status ulm_save_points(const ulm_checkpoints *c, size_t ensemble, const ulm_findings *findings,
                           ulm_error *err) {
    return save(points_path(c, ensemble), fill_points, (saving){c, ensemble, findings}, err);
}

/* Takes the path. Gives an attribute, and the rows of the table. */
static bool count_saved(char *path, const char *attribute, const ulm_table *table, double *number,
                        double *rows) {
    ULM_SPEND_ON(ULM_STORING);
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    const bool saved = opens(path, &file) && ulm_h5_attribute(file, attribute, 1, number);
    *rows = saved ? (double)ulm_table_rows(file, table) : 0;
    g_free(path);
    return saved;
}

bool ulm_has_points(const ulm_checkpoints *c, size_t ensemble, ulm_saved_counts *counts) {
    return count_saved(points_path(c, ensemble), "clutter_rank", &ulm_point_table,
                       &counts->clutter_rank, &counts->points);
}

/* Takes the path. */
static ulm_status load(char *path, const ulm_table *table, GArray *rows, ulm_error *err) {
    ULM_SPEND_ON(ULM_STORING);
    const ulm_status status = ulm_table_load(path, table, rows, err);
    g_free(path);
    return status == ULM_OK ? ULM_OK : ULM_EFAILED; /* it is not the user's input */
}

ulm_status ulm_load_points(const ulm_checkpoints *c, size_t ensemble, GArray *points,
                           ulm_error *err) {
    ULM_TRY(load(points_path(c, ensemble), &ulm_point_table, g_array_set_size(points, 0), err));
    ulm_shift_points(points, c->study->ensembles[ensemble].first_frame);
    return ULM_OK;
}

ulm_status ulm_load_motion(const ulm_checkpoints *c, size_t ensemble, GArray *frames,
                           ulm_error *err) {
    return load(points_path(c, ensemble), &ulm_motion_table, frames, err);
}

ulm_status ulm_load_singular_values(const ulm_checkpoints *c, size_t ensemble, GArray *values,
                                    ulm_error *err) {
    const ulm_column column = {"singular_values", ULM_COLUMN_FLOAT32, 1, .optional = true};
    const size_t end = values->len + c->study->ensembles[ensemble].frames;
    ULM_TRY(load(points_path(c, ensemble), &(ulm_table){&column, 1, sizeof(float)}, values, err));
    while (values->len < end)
        g_array_append_vals(values, &(float){NAN}, 1);
    return ULM_OK;
}

ulm_status ulm_add_saved_images(const ulm_checkpoints *c, size_t ensemble,
                                float *const sums[ULM_IMAGES], size_t *frames, ulm_error *err) {
    const size_t voxels = ulm_box_voxels(ulm_grid_box(&c->study->imaging.grid));
    const size_t weight = c->study->ensembles[ensemble].frames;
    g_autofree char *path = points_path(c, ensemble);
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &file, err));
    if (!ulm_h5_has(file, ulm_image_names[0]))
        return ULM_OK;
    for (size_t i = 0; i < ULM_IMAGES; i++) {
        g_auto(ulm_rows) image = {0};
        ULM_TRY(ulm_h5_read_all(file, ulm_image_names[i], voxels, &image, err));
        for (size_t v = 0; v < image.count; v++)
            sums[i][v] += (float)(image.values[v] * (double)weight);
    }
    *frames += weight;
    return ULM_OK;
}

/* A track may run on through the whole of a stretch without pauses. */
void ulm_name_tracks(ulm_checkpoints *c) {
    const ulm_study *study = c->study;
    g_autofree char *settings =
        ulm_params_text(&ulm_config_table, &study->config, (const char *[]){"track.", NULL});
    for (size_t first = 0, end = 0; first < study->n_ensembles; first = end) {
        GString *stretch = g_string_new(settings);
        do {
            g_autofree char *points = points_digest(c, end);
            g_string_append(stretch, points);
        } while (study->ensembles[end++].continued);
        g_autofree char *digest = digest_of(g_string_free(stretch, false));
        for (size_t e = first; e < end; e++)
            c->tracks[e] = digest_of(
                g_strdup_printf("%s %zu %zu", digest, e - first, study->ensembles[e].first_frame));
    }
}

static ulm_status fill_tracks(hid_t file, const void *context, ulm_error *err) {
    const GArray *rows = ((const saving *)context)->content;
    const int64_t last = rows->len ? g_array_index(rows, ulm_track_row, rows->len - 1).track : -1;
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(set_number(file, "count", (double)(last + 1), err));
    return ulm_table_put(file, &ulm_track_table, rows, err);
}

ulm_status ulm_save_tracks(const ulm_checkpoints *c, size_t ensemble, const GArray *rows,
                           ulm_error *err) {
    return save(path_of(c, "tracks", c->tracks[ensemble]), fill_tracks, (saving){c, ensemble, rows},
                err);
}

bool ulm_has_tracks(const ulm_checkpoints *c, size_t ensemble, ulm_saved_counts *counts) {
    return count_saved(path_of(c, "tracks", c->tracks[ensemble]), "count", &ulm_track_table,
                       &counts->tracks, &counts->track_rows);
}

ulm_status ulm_load_tracks(const ulm_checkpoints *c, size_t ensemble, GArray *rows,
                           ulm_error *err) {
    return load(path_of(c, "tracks", c->tracks[ensemble]), &ulm_track_table,
                g_array_set_size(rows, 0), err);
}
