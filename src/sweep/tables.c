#include "sweep/tables.h"

#include "base/files.h"
#include "storage/container.h"
#include "storage/sheet.h"

#include <string.h>

static const double gravity_m_s2 = 9.80665;

/* Finds a column by any of the patterns, in which ? stands for the axis. */
static ulm_status find_along(const ulm_sheet *sheet, const char *patterns, char axis,
                             ulm_sheet_column *column, ulm_error *err) {
    g_autofree char *text = g_strdelimit(g_strdup(patterns), "?", axis);
    g_auto(GStrv) names = g_strsplit(text, " ", 0);
    return ulm_sheet_find(sheet, (const char *const *)names, -1, column, err);
}

static ulm_status read_quaternions(const ulm_sheet *sheet, const ulm_sheet_column columns[4],
                                   ulm_affine *poses, ulm_error *err) {
    g_autofree double *all = g_new(double, 4 * sheet->n_rows);
    for (size_t k = 0; k < 4; k++) {
        g_autofree double *numbers = NULL;
        ULM_TRY(ulm_sheet_numbers(sheet, &columns[k], NULL, &numbers, err));
        for (size_t i = 0; i < sheet->n_rows; i++)
            all[4 * i + k] = numbers[i];
    }
    for (size_t i = 0; i < sheet->n_rows; i++) {
        double *q = all + 4 * i;
        const double length = hypot(q[0], ulm_length(q + 1));
        if (fabs(length - 1) > 0.02)
            return ulm_refuse(err, "%s: line %d: the quaternion's length is %g, not 1", sheet->path,
                              sheet->rows[i].line, length);
        for (int k = 0; k < 4; k++)
            q[k] /= length;
        poses[i] = ulm_rotation(q);
    }
    return ULM_OK;
}

static ulm_status read_angles(const ulm_sheet *sheet, ulm_affine *poses, ulm_error *err) {
    const char *const names[] = {"r? roll", "r? pitch", "r? yaw"};
    g_autofree double(*six)[6] = g_malloc0_n(sheet->n_rows, sizeof *six);
    ULM_EACH_AXIS (k) {
        ulm_sheet_column column;
        g_autofree double *angles = NULL;
        ULM_TRY(find_along(sheet, names[k], "xyz"[k], &column, err));
        if (column.index < 0)
            return ulm_refuse(
                err,
                "%s: a header must name the orientation's columns: qw, qx, qy and "
                "qz; or rx_deg, ry_deg and rz_deg; or roll, pitch and yaw with a unit",
                sheet->path);
        if (!*column.unit)
            return ulm_refuse(err, "%s: line %d: add _deg or _rad to the angles' names",
                              sheet->path, sheet->header.line);
        ULM_TRY(ulm_sheet_numbers(sheet, &column, "rad", &angles, err));
        for (size_t i = 0; i < sheet->n_rows; i++)
            six[i][3 + k] = angles[i];
    }
    for (size_t i = 0; i < sheet->n_rows; i++)
        poses[i] = ulm_rigid_of_six(six[i]);
    return ULM_OK;
}

static ulm_status read_orientations(const ulm_sheet *sheet, ulm_affine *poses, ulm_error *err) {
    ulm_sheet_column columns[4];
    bool all = true;
    for (int k = 0; k < 4; k++) {
        ULM_TRY(find_along(sheet, "q? q_? quat? quat_? quaternion? quaternion_? orientation_?",
                           "wxyz"[k], &columns[k], err));
        all &= columns[k].index >= 0;
    }
    return all ? read_quaternions(sheet, columns, poses, err) : read_angles(sheet, poses, err);
}

/* Gives NULL if there is no such column, and says whether it names its unit. */
static ulm_status read_force(const ulm_sheet *sheet, char axis, double **force, bool *has_unit,
                             ulm_error *err) {
    const char *const stems[] = {"a?",     "a_?",     "acc?",          "acc_?",
                                 "accel?", "accel_?", "acceleration?", "acceleration_?"};
    const char *const endings[] = {"", "_m_s2", "_m_s^2", "_ms2", "_mps2", "_g", "_mg"};
    for (size_t i = 0; i < G_N_ELEMENTS(stems) * G_N_ELEMENTS(endings); i++) {
        const char *ending = endings[i / G_N_ELEMENTS(stems)];
        g_autofree char *name = g_strconcat(stems[i % G_N_ELEMENTS(stems)], ending, NULL);
        ulm_sheet_column column;
        ULM_TRY(find_along(sheet, name, axis, &column, err));
        if (column.index < 0)
            continue;
        const char *unit = *ending ? ending + 1 : column.unit;
        const bool in_g = g_str_equal(unit, "g"), in_mg = g_str_equal(unit, "mg");
        if (*unit && !in_g && !in_mg && !g_regex_match_simple("^m[ ._/p]*s", unit, 0, 0))
            return ulm_refuse(err, "%s: line %d: give accelerations in m/s2, g or mg, not '%s'",
                              sheet->path, sheet->header.line, unit);
        *has_unit = *unit;
        ULM_TRY(ulm_sheet_numbers(sheet, &column, NULL, force, err));
        for (size_t row = 0; row < sheet->n_rows; row++)
            (*force)[row] *= in_g ? gravity_m_s2 : in_mg ? gravity_m_s2 / 1000 : 1;
        break;
    }
    return ULM_OK;
}

static ulm_status read_forces(const ulm_sheet *sheet, ulm_imu_log *log, ulm_error *err) {
    g_autofree double *all = g_new0(double, 3 * log->count);
    bool has_unit = false;
    int found = 0;
    ULM_EACH_AXIS (k) {
        g_autofree double *force = NULL;
        ULM_TRY(read_force(sheet, "xyz"[k], &force, &has_unit, err));
        found += force != NULL;
        for (size_t i = 0; force && i < log->count; i++)
            all[3 * i + (size_t)k] = force[i];
    }
    if (found == 0)
        return ULM_OK;
    double mean = 0;
    for (size_t i = 0; i < log->count; i++)
        mean += ulm_length(all + 3 * i) / (double)log->count;
    if (found < 3)
        return ulm_refuse(err, "%s: it needs all of the columns ax, ay and az, or none",
                          sheet->path);
    if (!has_unit && fabs(mean / gravity_m_s2 - 1) > 0.2)
        return ulm_refuse(err,
                          "%s: its accelerations average %.3g, which is not gravity in m/s2: name "
                          "their unit, as in 'ax (g)' or 'ax (m/s2)'",
                          sheet->path, mean);
    log->forces_m_s2 = g_steal_pointer(&all);
    return ULM_OK;
}

ulm_status ulm_imu_read(const char *path, ulm_imu_log *log, ulm_error *err) {
    const char *const names[] = {"time", "t", "timestamp", "time_stamp", "elapsed_time", NULL};
    g_auto(ulm_sheet) sheet = {0};
    ulm_sheet_column time;
    ULM_TRY(ulm_sheet_read(path, 4, &sheet, err));
    *log = (ulm_imu_log){sheet.n_rows, .attitudes = g_new(ulm_affine, sheet.n_rows)};
    ULM_TRY(ulm_sheet_need(&sheet, names, -1, &time, err));
    ULM_TRY(ulm_sheet_numbers(&sheet, &time, "s", &log->times_s, err));
    for (size_t i = 1; i < log->count; i++) {
        const double step_s = log->times_s[i] - log->times_s[i - 1];
        if (!(step_s > 0 && step_s < 0.5))
            return ulm_refuse(err,
                              "%s: line %d is %g s after the one before: times must rise, in steps "
                              "under 0.5 s, and be in seconds unless named as in 'time_ms'",
                              path, sheet.rows[i].line, step_s);
    }
    ULM_TRY(read_orientations(&sheet, log->attitudes, err));
    return read_forces(&sheet, log, err);
}

void ulm_imu_clear(ulm_imu_log *log) {
    g_free(log->times_s);
    g_free(log->attitudes);
    g_free(log->forces_m_s2);
    *log = (ulm_imu_log){0};
}

static void six_as_written(const ulm_affine *pose, double six[6]) {
    ulm_rigid_six(pose, six);
    for (int k = 0; k < 6; k++)
        six[k] = six[k] * (k < 3 ? 1e3 : 180 / M_PI) + 0.0; /* never -0 */
}

static ulm_status fill_log(FILE *file, const void *context, ulm_error *err) {
    const ulm_imu_log *log = context;
    (void)err;
    fputs("sample,time_s,rx_deg,ry_deg,rz_deg,ax_m_s2,ay_m_s2,az_m_s2\n", file);
    for (size_t i = 0; i < log->count; i++) {
        double six[6];
        six_as_written(&log->attitudes[i], six);
        fprintf(file, "%zu", i);
        ulm_write_cells(file, "%.5f", &log->times_s[i], 1);
        ulm_write_cells(file, "%.5f", six + 3, 3);
        ulm_write_cells(file, "%.5f", log->forces_m_s2 + 3 * i, 3);
        fputc('\n', file);
    }
    return ULM_OK;
}

ulm_status ulm_imu_write(const char *path, const ulm_imu_log *log, ulm_error *err) {
    return ulm_write_file(path, fill_log, log, err);
}

typedef struct {
    const ulm_affine *poses;
    size_t count;
} pose_list;

static ulm_status fill_poses(FILE *file, const void *context, ulm_error *err) {
    const pose_list *list = context;
    (void)err;
    fputs("frame,x_mm,y_mm,z_mm,rx_deg,ry_deg,rz_deg\n", file);
    for (size_t f = 0; f < list->count; f++) {
        double six[6];
        six_as_written(&list->poses[f], six);
        fprintf(file, "%zu", f);
        ulm_write_cells(file, "%.6f", six, 6);
        fputc('\n', file);
    }
    return ULM_OK;
}

ulm_status ulm_poses_write(const char *path, const ulm_affine *poses, size_t frames,
                           ulm_error *err) {
    return ulm_write_file(path, fill_poses, &(pose_list){poses, frames}, err);
}

static ulm_status check_order(const ulm_sheet *sheet, ulm_error *err) {
    ulm_sheet_column column;
    g_autofree double *frames = NULL;
    ULM_TRY(ulm_sheet_find(sheet, (const char *[]){"frame", NULL}, -1, &column, err));
    if (column.index < 0)
        return ULM_OK;
    ULM_TRY(ulm_sheet_numbers(sheet, &column, NULL, &frames, err));
    for (size_t i = 1; i < sheet->n_rows; i++)
        if (frames[i] != frames[i - 1] + 1)
            return ulm_refuse(err, "%s: line %d: frame %g follows frame %g; list each, in order",
                              sheet->path, sheet->rows[i].line, frames[i], frames[i - 1]);
    return ULM_OK;
}

static ulm_status read_pose_table(const char *path, size_t frames, ulm_affine *poses,
                                  ulm_error *err) {
    g_auto(ulm_sheet) sheet = {0};
    ULM_TRY(ulm_sheet_read(path, 6, &sheet, err));
    ULM_TRY(check_order(&sheet, err));
    if (sheet.n_rows != frames)
        return ulm_refuse(err, "%s: it has %zu poses, for %zu frames", path, sheet.n_rows, frames);
    ULM_TRY(read_orientations(&sheet, poses, err));
    ULM_EACH_AXIS (k) {
        const char name[] = {"xyz"[k], 0}, other[] = {'t', "xyz"[k], 0};
        ulm_sheet_column column;
        g_autofree double *places_mm = NULL;
        ULM_TRY(ulm_sheet_need(&sheet, (const char *[]){name, other, NULL}, -1, &column, err));
        ULM_TRY(ulm_sheet_numbers(&sheet, &column, "mm", &places_mm, err));
        for (size_t f = 0; f < frames; f++)
            poses[f].rows[k][3] = places_mm[f] * 1e-3;
    }
    return ULM_OK;
}

/* From a 4 x 4 matrix in millimetres. False unless it is rigid, but for rounding. */
static bool rigid_of_matrix(const double *matrix, ulm_affine *pose) {
    ulm_affine given;
    double six[6];
    memcpy(&given, matrix, sizeof given);
    ulm_rigid_six(&given, six);
    ULM_EACH_AXIS (k)
        six[k] *= 1e-3;
    *pose = ulm_rigid_of_six(six);
    double miss = 0 * ulm_length(six);
    ULM_EACH_AXIS (k)
        miss += ulm_distance(pose->rows[k], given.rows[k]);
    return miss < 0.02;
}

static ulm_status read_tforms(hid_t file, const ulm_affine *to_tool, size_t frames,
                              ulm_affine *poses, ulm_error *err) {
    g_autofree double *matrices = g_new(double, 16 * frames);
    if (!to_tool)
        return ulm_refuse(err, "a tracker's tforms need input.calibration_matrix");
    ULM_TRY(ulm_h5_read_numbers(file, "tforms", 16 * frames, matrices, err));
    for (size_t f = 0; f < frames; f++) {
        ulm_affine tool;
        if (!rigid_of_matrix(matrices + 16 * f, &tool))
            return ulm_refuse(err, "tforms[%zu] is not a rigid transform", f);
        poses[f] = ulm_affine_after(&tool, to_tool);
    }
    return ULM_OK;
}

ulm_status ulm_poses_read(const char *path, const ulm_affine *to_tool, size_t frames,
                          ulm_affine *poses, ulm_error *err) {
    g_auto(ulm_container) file = {0};
    ULM_TRY(ulm_container_open(path, &file, err));
    if (file.kind == ULM_HDF5)
        ULM_TRY(ulm_error_at(read_tforms(file.file, to_tool, frames, poses, err), path, err));
    else
        ULM_TRY(read_pose_table(path, frames, poses, err));
    ulm_rigid_rebase(poses, frames);
    return ULM_OK;
}

/* Two matrices, each under its name: no table, so not read as a sheet. */
ulm_status ulm_tool_calibration_read(const char *path, double pixel_m[2], ulm_affine *to_tool,
                                     ulm_error *err) {
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(path, &text, NULL, &failure))
        return ulm_refuse(err, "%s", failure->message);
    double numbers[32];
    size_t count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, ", \t\r\n", &rest); word;
         word = strtok_r(NULL, ", \t\r\n", &rest))
        if (ulm_is_number(word))
            numbers[count++ % 32] = g_ascii_strtod(word, NULL);
    ulm_affine of_image;
    if (count != 32 || !(numbers[0] > 0 && numbers[5] > 0) ||
        !rigid_of_matrix(numbers + 16, &of_image))
        return ulm_refuse(err,
                          "%s: it must hold two 4 x 4 matrices, separated by commas: the scaling "
                          "from pixels to millimetres, then the rigid one to the tracked tool",
                          path);
    pixel_m[0] = numbers[0] * 1e-3;
    pixel_m[1] = numbers[5] * 1e-3;
    /* The challenge's image has its depth along y. */
    const ulm_affine to_image = {{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, -1, 0, 0}}};
    *to_tool = ulm_affine_after(&of_image, &to_image);
    return ULM_OK;
}
