/* Tracks as PALA keeps them: a cell column with a matrix for each, in wavelengths and seconds. A
 * MAT file is made in memory and holds under 2 GB, so a large study takes several. */
#include "base/files.h"
#include "export/pieces.h"
#include "storage/container.h"

enum { ROWS_PER_FILE = 2000000 };

typedef struct {
    const ulm_export_job *job;
    double wavelength_m, frame_rate_hz;
    bool is_flat;
    GPtrArray *tracks; /* of matvar_t, for the next file */
    size_t rows, files;
    ulm_status status;
    ulm_error *err;
} writer;

static bool put(mat_t *file, matvar_t *variable) {
    const bool written = file && Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE) == 0;
    Mat_VarFree(variable);
    return written;
}

static bool put_number(mat_t *file, const char *name, double number) {
    return put(file,
               Mat_VarCreate(name, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, (size_t[]){1, 1}, &number, 0));
}

static bool put_all(writer *w, const char *path) {
    const char *columns = w->is_flat ? "z x vz vx t" : "z x y vz vx vy t";
    mat_t *file = Mat_CreateVer(path, NULL, MAT_FT_MAT5);
    size_t count = 0;
    g_autofree void *tracks = g_ptr_array_steal(w->tracks, &count);
    bool written = put(file, Mat_VarCreate("Track_tot", MAT_C_CELL, MAT_T_CELL, 2,
                                           (size_t[]){count, 1}, tracks, 0));
    written &= put(file, Mat_VarCreate("columns", MAT_C_CHAR, MAT_T_UINT8, 2,
                                       (size_t[]){1, strlen(columns)}, (void *)columns, 0));
    written &= put_number(file, "frame_rate_hz", w->frame_rate_hz);
    written &= put_number(file, "wavelength_mm", w->wavelength_m * 1e3);
    return file && Mat_Close(file) == 0 && written;
}

/* libmatio does not notice a full disk, so the file's last variable is read back. */
static ulm_status save(writer *w, const char *name) {
    g_autofree char *path = g_build_filename(w->job->folder, name, NULL),
                    *draft = ulm_draft_path(path);
    g_auto(ulm_container) saved = {0};
    const bool whole = put_all(w, draft) && ulm_container_open(draft, &saved, w->err) == ULM_OK &&
                       ulm_mat_number(ulm_container_variable(&saved, "wavelength_mm"), 0, 0) > 0;
    ULM_TRY(ulm_publish(draft, path, whole ? ULM_OK : ulm_fail(w->err, "%s: cannot write", path),
                        w->err));
    ulm_say(w->job->listener, "wrote %s", path);
    return ULM_OK;
}

static void save_part(writer *w) {
    g_autofree char *name = g_strdup_printf("tracks_%04zu.mat", ++w->files);
    w->status = save(w, name);
    w->rows = 0;
}

static void add_track(void *context, const ulm_track_row *rows, size_t count,
                      const double *times_s) {
    writer *w = context;
    if (w->rows >= ROWS_PER_FILE)
        save_part(w);
    if (w->status != ULM_OK)
        return;
    const int order[3] = {ULM_Z, ULM_X, ULM_Y};
    const size_t axes = w->is_flat ? 2 : 3;
    g_autofree double *matrix = g_new(double, (2 * axes + 1) * count);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < axes; k++) {
            matrix[k * count + i] = rows[i].position_m[order[k]] / w->wavelength_m;
            matrix[(axes + k) * count + i] = rows[i].velocity_m_s[order[k]] / w->wavelength_m;
        }
        matrix[2 * axes * count + i] = times_s[rows[i].frame] - times_s[rows->frame];
    }
    g_ptr_array_add(w->tracks, Mat_VarCreate(NULL, MAT_C_DOUBLE, MAT_T_DOUBLE, 2,
                                             (size_t[]){count, 2 * axes + 1}, matrix, 0));
    w->rows += count;
}

ulm_status ulm_export_mat(const ulm_export_job *job, ulm_error *err) {
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func((GDestroyNotify)Mat_VarFree);
    writer w = {job,    NAN,       NAN, ulm_h5_shape_of(job->result, "maps/density").size[1] == 1,
                tracks, .err = err};
    ulm_h5_attribute(job->result, "frame_rate", 1, &w.frame_rate_hz);
    if (!ulm_h5_attribute(job->result, "wavelength", 1, &w.wavelength_m) || !(w.wavelength_m > 0))
        return ulm_refuse(err, "the result has no wavelength");
    ULM_TRY(ulm_each_piece(job, add_track, &w, err));
    if (w.files > 0 && w.status == ULM_OK)
        save_part(&w);
    return w.files > 0 ? w.status : save(&w, "tracks.mat");
}
