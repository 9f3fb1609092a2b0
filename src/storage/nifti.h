/* NIfTI-1 and NIfTI-2 images in one file, plain or gzipped, read a row at a time. */
#pragma once
#include "base/affine.h"
#include "base/error.h"

#include <zlib.h>

typedef struct __attribute__((packed)) {
    int32_t header_bytes;
    char unused[36];
    int16_t dim[8];
    float intent_parameters[3];
    int16_t intent_code, datatype, bits, slice_start;
    float pixdim[8], data_offset, slope, intercept;
    char slices[3], units;
    char display[24];
    char description[80], auxiliary_file[24];
    int16_t qform_code, sform_code;
    float quaternion[3], offset[3], rows[3][4];
    char intent_name[16], magic[4], extension[4];
} ulm_nifti1_header;
G_STATIC_ASSERT(sizeof(ulm_nifti1_header) == 352 && G_BYTE_ORDER == G_LITTLE_ENDIAN);

/** For writing floats, in millimetres. */
ulm_nifti1_header ulm_nifti_header(const ulm_grid *grid, size_t components,
                                   const char *description);

/** One volume. Messages do not name its file. */
typedef struct {
    int size[3];
    ulm_affine to_world_mm; /* from voxel indices; can be inverted */
    int datatype;
    bool swapped;
    double slope, intercept;
    size_t data_offset;
    gzFile file;
} ulm_nifti;

enum { ULM_NIFTI_FLOAT32 = 16 };

/** Close it afterwards, on failure too. */
ulm_status ulm_nifti_open(const char *path, ulm_nifti *image, ulm_error *err);
void ulm_nifti_close(ulm_nifti *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_nifti, ulm_nifti_close)

/** The scaled values of `count` voxels along x. Take the rows in memory order. */
ulm_status ulm_nifti_read(ulm_nifti *image, const int first[3], size_t count, double *values,
                          ulm_error *err);

/** Reads to the end, which is where a cut or damaged file shows. */
ulm_status ulm_nifti_check(ulm_nifti *image, ulm_error *err);
