#include "pipeline/checkpoint.h"

#include "formats/tables.h"

enum { VERSION = 1, OPTICS_NUMBERS = sizeof(ulm_optics) / sizeof(double) };

static char *digest_with(const ulm_study *study, const char *before, size_t ensemble) {
    const ulm_ensemble *e = &study->ensembles[ensemble];
    g_autofree char *text = g_strdup_printf("%s\n%s %zu %zu", before, study->identities[e->file],
                                            e->first_in_file, e->frames);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

ulm_checkpoints ulm_checkpoints_in(const char *output_folder, const ulm_study *study) {
    const char *const up_to_points[] = {"input.",   "probe.",    "grid.", "beamform.",
                                        "clutter.", "localize.", NULL};
    ulm_config config = study->config;
    config.files = NULL; /* each ensemble's own file is added below */
    config.continuous = false;
    config.localize.weights_path = NULL; /* their content counts instead */
    g_autofree char *weights = study->weights.count ? ulm_weights_digest(&study->weights) : NULL;
    g_autofree char *settings = ulm_params_text(&ulm_config_table, &config, up_to_points);
    g_autofree char *start = g_strconcat(ulm_version(), settings, weights, NULL);
    ulm_checkpoints c = {study, g_build_filename(output_folder, "work", NULL),
                         g_new0(char *, study->n_ensembles + 1)};
    for (size_t e = 0; e < study->n_ensembles; e++)
        c.history[e] = digest_with(study, e ? c.history[e - 1] : start, e);
    return c;
}

void ulm_checkpoints_clear(ulm_checkpoints *c) {
    g_free(c->folder);
    g_strfreev(c->history);
}

static bool carries(hid_t file, const char *digest) {
    g_autofree char *found = ulm_h5_text(file, "digest");
    ulm_error ignored;
    return g_strcmp0(found, digest) == 0 && ulm_h5_check_version(file, VERSION, &ignored) == ULM_OK;
}

typedef struct {
    const char *digest;
    size_t number; /* the ensemble calibrated on; or the frames of this one */
    const void *content;
    size_t voxels;
} saving;

static ulm_status stamp(hid_t file, const saving *s, ulm_error *err) {
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    return ulm_h5_set_text(file, ".", "digest", s->digest, err);
}

static ulm_status fill_calibration(hid_t file, const void *context, ulm_error *err) {
    const saving *s = context;
    const ulm_calibration *c = s->content;
    ULM_TRY(stamp(file, s, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "ensemble", 1, &(double){(double)s->number}, err));
    ULM_TRY(
        ulm_h5_set_numbers(file, ".", "optics", OPTICS_NUMBERS, (const double *)&c->optics, err));
    const ulm_h5_shape shape = {1, {2 * ulm_psf_length(&c->psf)}};
    return ulm_h5_put(file, "psf", H5T_NATIVE_FLOAT, shape, c->psf.tables, err);
}

static char *calibration_path(const ulm_checkpoints *c) {
    return g_build_filename(c->folder, "calibration.h5", NULL);
}

ulm_status ulm_save_calibration(const ulm_checkpoints *c, size_t calibrated_on,
                                const ulm_calibration *calibration, ulm_error *err) {
    g_autofree char *path = calibration_path(c);
    return ulm_h5_save(path, fill_calibration,
                       &(saving){c->history[calibrated_on], calibrated_on, calibration}, err);
}

size_t ulm_load_calibration(const ulm_checkpoints *c, ulm_calibration *calibration) {
    const size_t none = c->study->n_ensembles;
    g_autofree char *path = calibration_path(c);
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ulm_error ignored;
    double ensemble = -1;
    if (ulm_h5_open(path, &file, &ignored) != ULM_OK ||
        !ulm_h5_attribute(file, "ensemble", 1, &ensemble) ||
        !(ensemble >= 0 && ensemble < (double)none) || !carries(file, c->history[(size_t)ensemble]))
        return none;
    g_auto(ulm_h5) psf = H5Dopen2(file, "psf", H5P_DEFAULT);
    const bool whole =
        ulm_h5_attribute(file, "optics", OPTICS_NUMBERS, (double *)&calibration->optics) &&
        ulm_h5_read_box(psf, H5T_NATIVE_FLOAT, (hsize_t[]){0},
                        (hsize_t[]){2 * ulm_psf_length(&calibration->psf)},
                        calibration->psf.tables) >= 0;
    return whole ? (size_t)ensemble : none;
}

static char *points_path(const ulm_checkpoints *c, size_t ensemble) {
    return g_strdup_printf("%s/points-%06zu.h5", c->folder, ensemble);
}

static char *points_digest(const ulm_checkpoints *c, size_t ensemble, size_t calibrated_on) {
    return ensemble < calibrated_on ? g_strdup(c->history[ensemble])
                                    : digest_with(c->study, c->history[calibrated_on], ensemble);
}

static ulm_status fill_points(hid_t file, const void *context, ulm_error *err) {
    const saving *s = context;
    const ulm_findings *found = s->content;
    ULM_TRY(stamp(file, s, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "clutter_rank", 1, &(double){(double)found->clutter_rank},
                               err));
    ULM_TRY(ulm_h5_put(file, "singular_values", H5T_NATIVE_DOUBLE, (ulm_h5_shape){1, {s->number}},
                       found->singular_values, err));
    for (size_t i = 0; i < ULM_IMAGES && found->images[i]; i++)
        ULM_TRY(ulm_h5_put(file, ulm_image_names[i], H5T_NATIVE_FLOAT,
                           (ulm_h5_shape){1, {s->voxels}}, found->images[i], err));
    return ulm_table_put(file, &ulm_point_table, found->points, err);
}

ulm_status ulm_save_points(const ulm_checkpoints *c, size_t ensemble, size_t calibrated_on,
                           const ulm_findings *findings, ulm_error *err) {
    g_autofree char *path = points_path(c, ensemble),
                    *digest = points_digest(c, ensemble, calibrated_on);
    return ulm_h5_save(path, fill_points,
                       &(saving){digest, c->study->ensembles[ensemble].frames, findings,
                                 ulm_box_voxels(ulm_grid_box(&c->study->imaging.grid))},
                       err);
}

static ulm_status open_points(const ulm_checkpoints *c, size_t ensemble, size_t calibrated_on,
                              ulm_h5 *file, ulm_error *err) {
    g_autofree char *path = points_path(c, ensemble),
                    *digest = points_digest(c, ensemble, calibrated_on);
    ULM_TRY(ulm_h5_open(path, file, err));
    return carries(*file, digest) ? ULM_OK : ulm_fail(err, "%s: another run has replaced it", path);
}

bool ulm_has_points(const ulm_checkpoints *c, size_t ensemble, size_t calibrated_on) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ulm_error ignored;
    return open_points(c, ensemble, calibrated_on, &file, &ignored) == ULM_OK;
}

ulm_status ulm_load_points(const ulm_checkpoints *c, size_t ensemble, size_t calibrated_on,
                           GArray *points, int64_t *clutter_rank, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    g_autofree char *path = points_path(c, ensemble);
    double rank = 0;
    ULM_TRY(open_points(c, ensemble, calibrated_on, &file, err));
    ULM_TRY(ulm_error_at(ulm_table_read(file, &ulm_point_table, g_array_set_size(points, 0), err),
                         path, err));
    ulm_h5_attribute(file, "clutter_rank", 1, &rank);
    *clutter_rank = (int64_t)rank;
    ulm_shift_points(points, c->study->ensembles[ensemble].first_frame);
    return ULM_OK;
}

ulm_status ulm_add_saved_images(const ulm_checkpoints *c, size_t ensemble, size_t calibrated_on,
                                float *const sums[ULM_IMAGES], size_t *frames, ulm_error *err) {
    const size_t voxels = ulm_box_voxels(ulm_grid_box(&c->study->imaging.grid));
    const size_t weight = c->study->ensembles[ensemble].frames;
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(open_points(c, ensemble, calibrated_on, &file, err));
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
