/* sweep.h5. A simulation's truth has the same layout, with a shape in place of the volume. */
#pragma once
#include "storage/h5.h"
#include "sweep/curve.h"
#include "sweep/volume.h"

/** An ellipsoid along the first frame's axes. */
typedef struct {
    double centre_m[3], radii_m[3];
    double contrast; /* its echoes' amplitude, over that around it */
} ulm_sweep_shape;

static inline bool ulm_shape_holds(const ulm_sweep_shape *shape, const double at[3]) {
    double sum = 0;
    ULM_EACH_AXIS (k)
        sum += ulm_square((at[k] - shape->centre_m[k]) / shape->radii_m[k]);
    return sum < 1;
}

/** It owns its arrays. */
typedef struct {
    ulm_grid image;
    size_t frames;
    ulm_affine *poses;
    ulm_sweep_volume volume; /* no values if there is none */
    ulm_sweep_shape shape;   /* no radii if there is none */
    ulm_curve_row *curve;    /* not read back, nor are the settings */
    size_t curve_rows;
    char *settings;
} ulm_sweep_result;

ulm_status ulm_sweep_save(const char *path, const ulm_sweep_result *result, ulm_error *err);
ulm_status ulm_sweep_save_nifti(const char *path, const ulm_sweep_volume *volume, ulm_error *err);

/** The sweep's file that a path or a folder stands for, or NULL. Released with g_free(). */
char *ulm_sweep_file(const char *file_or_folder);

/** Clear the result on failure too. */
ulm_status ulm_sweep_load(const char *path, ulm_sweep_result *result, ulm_error *err);
void ulm_sweep_result_clear(ulm_sweep_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_sweep_result, ulm_sweep_result_clear)

/** Writes `stem`.png and `stem`.svg: the frames' outlines and the path, from three sides. */
ulm_status ulm_sweep_draw(const char *stem, const ulm_sweep_result *result, ulm_error *err);
