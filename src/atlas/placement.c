#include "atlas/placement.h"

#include "storage/sheet.h"

#include <string.h>

void dsyev_(const char *job, const char *triangle, const int *n, double *matrix, const int *stride,
            double *values, double *work, const int *work_size, int *info, size_t job_length,
            size_t triangle_length);

/* Landmarks flatter than this, across their cloud over along it, leave a direction to noise. */
static const double least_thickness = 0.1, least_width = 0.01;

static ulm_status by_orientation(const ulm_atlas_options *options, ulm_affine *map,
                                 ulm_error *err) {
    g_autofree char *letters = g_strjoinv("", options->orientation);
    const char *const directions = "RLAPSI";
    *map = (ulm_affine){0};
    for (int k = 0; k < 3 && strlen(letters) == 3; k++) {
        const char *found = strchr(directions, g_ascii_toupper(letters[k]));
        if (found)
            map->rows[(found - directions) / 2][k] = (found - directions) % 2 ? -1 : 1;
    }
    if (!ulm_affine_invert(map, &(ulm_affine){0}))
        return ulm_refuse(err,
                          "regions.orientation is '%.40s': it takes three letters, one each from "
                          "R or L, A or P, and S or I",
                          letters);
    ULM_EACH_AXIS (k)
        map->rows[k][3] = options->probe_mm[k];
    return ULM_OK;
}

static ulm_status by_matrix(const char *path, ulm_affine *map, ulm_error *err) {
    g_auto(ulm_sheet) sheet = {0};
    ULM_TRY(ulm_sheet_read(path, 4, &sheet, err));
    if (sheet.n_rows < 3 || sheet.n_rows > 4 || sheet.n_columns != 4)
        return ulm_refuse(err, "%s: it has %zu rows of %d numbers, not 3 or 4 rows of 4", path,
                          sheet.n_rows, sheet.n_columns);
    for (int j = 0; j < 4; j++) {
        g_autofree double *column = NULL;
        ULM_TRY(ulm_sheet_numbers(&sheet, &(ulm_sheet_column){j}, NULL, &column, err));
        if (sheet.n_rows == 4 && fabs(column[3] - (j == 3)) > 1e-6)
            return ulm_refuse(err, "%s: line %d must be 0 0 0 1: is the matrix transposed?", path,
                              sheet.rows[3].line);
        ULM_EACH_AXIS (i)
            map->rows[i][j] = column[i];
    }
    return ULM_OK;
}

typedef struct {
    size_t count;
    double *mm[6]; /* x, y and z in the result, then in the image */
} landmarks;

static void landmarks_clear(landmarks *marks) {
    for (int k = 0; k < 6; k++)
        g_free(marks->mm[k]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(landmarks, landmarks_clear)

static ulm_status read_landmarks(const char *path, landmarks *marks, ulm_error *err) {
    const char *const spellings[] = {"? result_? ?_result probe_? ?_probe ulm_? ?_ulm",
                                     "atlas_? ?_atlas image_? ?_image world_? ?_world"};
    g_auto(ulm_sheet) sheet = {0};
    ULM_TRY(ulm_sheet_read(path, 6, &sheet, err));
    /* Without a header, a name or a number may come before the six. */
    const bool named = !ulm_is_number(ulm_sheet_cell(&sheet, sheet.rows, 0));
    for (int k = 0; k < 6; k++) {
        g_autofree char *list = g_strdelimit(g_strdup(spellings[k / 3]), "?", "xyz"[k % 3]);
        g_auto(GStrv) names = g_strsplit(list, " ", -1);
        ulm_sheet_column column;
        ULM_TRY(ulm_sheet_need(&sheet, (const char *const *)names,
                               sheet.n_columns == 6 + named ? k + named : -1, &column, err));
        ULM_TRY(ulm_sheet_numbers(&sheet, &column, "mm", &marks->mm[k], err));
    }
    marks->count = sheet.n_rows;
    return ULM_OK;
}

/* Leaves the eigenvectors in the rows, by rising eigenvalue. */
static void diagonalize(int n, double *matrix, double *values) {
    double work[64];
    int info = 0;
    dsyev_("V", "U", &n, matrix, &n, values, work, &(int){G_N_ELEMENTS(work)}, &info, 1, 1);
}

/* Of the cloud whose coordinates start at `first`: its deviations, the least first. */
static void spreads_of(double scatter[6][6], int first, double spreads[3]) {
    double block[3][3];
    ULM_EACH_AXIS (i)
        memcpy(block[i], &scatter[first + i][first], sizeof block[i]);
    diagonalize(3, *block, spreads);
    ULM_EACH_AXIS (i)
        spreads[i] = sqrt(fmax(spreads[i], 0));
}

/* Horn's quaternion, with the scale of least squares. */
static ulm_affine fit_similarity(double scatter[6][6]) {
    double horn[4][4] = {0}, values[4];
    ULM_EACH_AXIS (i)
        horn[0][0] += scatter[i][3 + i];
    ULM_EACH_AXIS (i) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        horn[0][1 + i] = horn[1 + i][0] = scatter[j][3 + k] - scatter[k][3 + j];
        ULM_EACH_AXIS (n)
            horn[1 + i][1 + n] = scatter[i][3 + n] + scatter[n][3 + i] - (i == n) * horn[0][0];
    }
    diagonalize(4, (double *)horn, values);
    const ulm_affine turn = ulm_rotation(horn[3]);
    const ulm_affine scale =
        ulm_scaling(values[3] / (scatter[0][0] + scatter[1][1] + scatter[2][2]));
    return ulm_affine_after(&scale, &turn);
}

static ulm_affine fit_affine(double scatter[6][6]) {
    ulm_affine own = {0}, cross = {0}, inverse;
    ULM_EACH_AXIS (i)
        ULM_EACH_AXIS (j) {
            own.rows[i][j] = scatter[i][j];
            cross.rows[i][j] = scatter[3 + i][j];
        }
    ulm_affine_invert(&own, &inverse);
    return ulm_affine_after(&cross, &inverse);
}

static ulm_status by_landmarks(const char *path, ulm_placement *placement, ulm_error *err) {
    g_auto(landmarks) marks = {0};
    ULM_TRY(read_landmarks(path, &marks, err));
    double mean[6] = {0}, scatter[6][6] = {0}, spreads[2][3], squares = 0;
    for (int k = 0; k < 6; k++)
        for (size_t i = 0; i < marks.count; i++)
            mean[k] += marks.mm[k][i] / (double)marks.count;
    for (int k = 0; k < 36; k++)
        for (size_t i = 0; i < marks.count; i++)
            scatter[k / 6][k % 6] +=
                (marks.mm[k / 6][i] - mean[k / 6]) * (marks.mm[k % 6][i] - mean[k % 6]);
    bool solid = true;
    for (int side = 0; side < 2; side++) {
        spreads_of(scatter, 3 * side, spreads[side]);
        if (!(spreads[side][1] > least_width * spreads[side][2]))
            return ulm_refuse(err, "%s: it needs three or more points that are not on one line",
                              path);
        solid &= spreads[side][0] > least_thickness * spreads[side][2];
    }
    ulm_affine *map = &placement->to_world_mm;
    *map = solid ? fit_affine(scatter) : fit_similarity(scatter);
    ULM_EACH_AXIS (k) {
        map->rows[k][3] = mean[3 + k] - ulm_dot(map->rows[k], mean);
        for (size_t i = 0; i < marks.count; i++) {
            const double point[3] = {marks.mm[0][i], marks.mm[1][i], marks.mm[2][i]};
            squares +=
                ulm_square(ulm_dot(map->rows[k], point) + map->rows[k][3] - marks.mm[3 + k][i]);
        }
    }
    placement->method = solid ? "affine fit" : "similarity fit";
    placement->misfit_m = 1e-3 * sqrt(squares / (double)marks.count);
    return ULM_OK;
}

ulm_status ulm_place(const ulm_atlas_options *options, ulm_placement *placement, ulm_error *err) {
    *placement = (ulm_placement){ulm_scaling(1), "none", NAN};
    if (!!options->orientation + !!options->affine_path + !!options->landmarks_path > 1)
        return ulm_refuse(err, "give only one of regions.orientation, regions.affine and "
                               "regions.landmarks");
    if (!options->orientation != !!isnan(options->probe_mm[0]))
        return ulm_refuse(err, "regions.orientation and regions.probe_mm need each other");
    if (options->orientation) {
        placement->method = "orientation";
        return by_orientation(options, &placement->to_world_mm, err);
    }
    char **file = options->affine_path ? options->affine_path : options->landmarks_path;
    if (options->affine_path) {
        placement->method = "affine";
        ULM_TRY(by_matrix(*file, &placement->to_world_mm, err));
    } else if (file) {
        ULM_TRY(by_landmarks(*file, placement, err));
    }
    if (file && !ulm_affine_invert(&placement->to_world_mm, &(ulm_affine){0}))
        return ulm_refuse(err, "%s: its transform flattens the result to a plane", *file);
    return ULM_OK;
}
