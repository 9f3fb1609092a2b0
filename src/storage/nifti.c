#include "storage/nifti.h"

#include <errno.h>
#include <string.h>

typedef struct __attribute__((packed)) {
    int32_t header_bytes;
    char magic[8];
    int16_t datatype, bits;
    int64_t dim[8];
    double intent_parameters[3], pixdim[8];
    int64_t data_offset;
    double slope, intercept;
    char display[48], description[80], auxiliary_file[24];
    int32_t qform_code, sform_code;
    double quaternion[3], offset[3], rows[3][4];
    int32_t slice_code, units;
    char rest[36];
} nifti2_header;
enum { NIFTI1_BYTES = 348, NIFTI2_BYTES = 540, MOST_ALONG_AXIS = 1 << 20 };
G_STATIC_ASSERT(sizeof(nifti2_header) == NIFTI2_BYTES);

#define NUMBER_TYPES(X)                                                                            \
    X(2, uint8_t)                                                                                  \
    X(4, int16_t)                                                                                  \
    X(8, int32_t)                                                                                  \
    X(16, float)                                                                                   \
    X(64, double)                                                                                  \
    X(256, int8_t) X(512, uint16_t) X(768, uint32_t) X(1024, int64_t) X(1280, uint64_t)

/* 0 for a type that is not one real number. */
static size_t bytes_of(int datatype) {
#define SIZE(code, type) [code] = sizeof(type),
    static const uint8_t sizes[] = {NUMBER_TYPES(SIZE)};
    return datatype >= 0 && (size_t)datatype < sizeof sizes ? sizes[datatype] : 0;
}

static double number_at(const void *stored, int datatype, bool swapped) {
#define MEMBER(code, type) type as_##type;
#define CASE(code, type)                                                                           \
    case code:                                                                                     \
        return (double)value.as_##type;
    union {
        char bytes[8];
        NUMBER_TYPES(MEMBER)
    } value = {0};
    const size_t size = bytes_of(datatype);
    for (size_t i = 0; i < size; i++)
        value.bytes[i] = ((const char *)stored)[swapped ? size - 1 - i : i];
    switch (datatype) {
        NUMBER_TYPES(CASE)
    default:
        return NAN;
    }
}

typedef struct {
    union {
        ulm_nifti1_header one;
        nifti2_header two;
    };
    bool is_two, swapped;
} header;

/* A field of either version, in either byte order. */
#define STORED(h, field)                                                                           \
    number_at(&(field),                                                                            \
              _Generic((field), char : 2, int16_t : 4, int32_t : 8, float : 16, double : 64,       \
                       int64_t : 1024),                                                            \
              (h)->swapped)
#define FIELD(h, name) ((h)->is_two ? STORED(h, (h)->two.name) : STORED(h, (h)->one.name))

static ulm_affine from_quaternion(const header *h) {
    const double b = FIELD(h, quaternion[0]), c = FIELD(h, quaternion[1]),
                 d = FIELD(h, quaternion[2]);
    ulm_affine to_world =
        ulm_rotation((double[]){sqrt(fmax(0, 1 - b * b - c * c - d * d)), b, c, d});
    ULM_EACH_AXIS (i) {
        ULM_EACH_AXIS (k)
            to_world.rows[i][k] *=
                FIELD(h, pixdim[k + 1]) * (k == ULM_Z && FIELD(h, pixdim[0]) < 0 ? -1 : 1);
        to_world.rows[i][3] = FIELD(h, offset[i]);
    }
    return to_world;
}

/* The standard's three methods, the most general first. Without a unit, millimetres are usual. */
static ulm_affine placement_of(const header *h) {
    enum { METRES = 1, MICROMETRES = 3 };
    ulm_affine to_world = {0};
    if (FIELD(h, sform_code) > 0) {
        for (int i = 0; i < 12; i++)
            to_world.rows[i / 4][i % 4] = FIELD(h, rows[i / 4][i % 4]);
    } else if (FIELD(h, qform_code) > 0) {
        to_world = from_quaternion(h);
    } else {
        ULM_EACH_AXIS (k)
            to_world.rows[k][k] = FIELD(h, pixdim[k + 1]);
    }
    const int unit = (int)FIELD(h, units) & 7;
    const ulm_affine to_mm = ulm_scaling(unit == METRES ? 1e3 : unit == MICROMETRES ? 1e-3 : 1);
    return ulm_affine_after(&to_mm, &to_world);
}

static ulm_status read_header(gzFile file, header *h, ulm_error *err) {
    const int bytes = gzread(file, &h->two, NIFTI2_BYTES);
    const uint32_t stated = (uint32_t)h->one.header_bytes;
    h->swapped = stated > UINT16_MAX;
    const uint32_t size = h->swapped ? GUINT32_SWAP_LE_BE(stated) : stated;
    h->is_two = size == NIFTI2_BYTES;
    if ((size != NIFTI1_BYTES && !h->is_two) || bytes < (int)size)
        return ulm_refuse(err, "it is not a NIfTI image (.nii or .nii.gz)");
    if (memcmp(h->is_two ? h->two.magic : h->one.magic, "n+", 2) != 0)
        return ulm_refuse(err, "it is a header without voxels: save the image as one .nii file");
    return ULM_OK;
}

static ulm_status read_sizes(const header *h, int size[3], ulm_error *err) {
    const double axes = FIELD(h, dim[0]);
    for (int k = 0; k < 7; k++) {
        const double length = k < axes ? FIELD(h, dim[k + 1]) : 1;
        if (axes < 1 || axes > 7 || length < 1 || length > MOST_ALONG_AXIS)
            return ulm_refuse(err, "its header is damaged: the sizes are impossible");
        if (k < 3)
            size[k] = (int)length;
        else if (length > 1)
            return ulm_refuse(err, "it holds %.0f volumes, not one", length);
    }
    if ((double)size[0] * size[1] * size[2] > 1e11)
        return ulm_refuse(err, "it has more than 1e11 voxels");
    return ULM_OK;
}

ulm_status ulm_nifti_open(const char *path, ulm_nifti *image, ulm_error *err) {
    *image = (ulm_nifti){.file = gzopen(path, "rb")};
    if (!image->file)
        return ulm_refuse(err, "cannot read it: %s", g_strerror(errno));
    header h = {0};
    ULM_TRY(read_header(image->file, &h, err));
    ULM_TRY(read_sizes(&h, image->size, err));
    image->swapped = h.swapped;
    image->datatype = (int)FIELD(&h, datatype);
    if (!bytes_of(image->datatype))
        return ulm_refuse(err, "its voxels are colours, complex or of an unknown type (%d)",
                          image->datatype);
    const double slope = FIELD(&h, slope), intercept = FIELD(&h, intercept);
    const bool scaled = isfinite(slope) && slope != 0;
    image->slope = scaled ? slope : 1;
    image->intercept = scaled && isfinite(intercept) ? intercept : 0;
    const double least = (h.is_two ? NIFTI2_BYTES : NIFTI1_BYTES) + 4;
    image->data_offset = (size_t)fmin(fmax(FIELD(&h, data_offset), least), 1e12);
    image->to_world_mm = placement_of(&h);
    if (!ulm_affine_invert(&image->to_world_mm, &(ulm_affine){0}))
        return ulm_refuse(err, "its header gives its voxels no size or no place");
    return ULM_OK;
}

void ulm_nifti_close(ulm_nifti *image) {
    g_clear_pointer(&image->file, gzclose);
}

static ulm_status damaged(ulm_error *err) {
    return ulm_refuse(err, "it is cut short or damaged");
}

ulm_status ulm_nifti_read(ulm_nifti *image, const int first[3], size_t count, double *values,
                          ulm_error *err) {
    const ulm_box all = {.size = {image->size[0], image->size[1], image->size[2]}};
    const size_t size = bytes_of(image->datatype);
    const size_t start =
        image->data_offset + size * ulm_box_index(all, first[0], first[1], first[2]);
    if (gzseek(image->file, (z_off_t)start, SEEK_SET) < 0 ||
        gzfread(values, size, count, image->file) != count)
        return damaged(err);
    /* Widened in place, from the end. */
    for (size_t i = count; i-- > 0;)
        values[i] = image->intercept + image->slope * number_at((char *)values + i * size,
                                                                image->datatype, image->swapped);
    return ULM_OK;
}

ulm_status ulm_nifti_check(ulm_nifti *image, ulm_error *err) {
    const int last[3] = {image->size[0] - 1, image->size[1] - 1, image->size[2] - 1};
    double value = 0;
    int code = Z_OK;
    ULM_TRY(ulm_nifti_read(image, last, 1, &value, err));
    gzread(image->file, &value, 1);
    gzerror(image->file, &code);
    return code == Z_OK ? ULM_OK : damaged(err);
}

ulm_nifti1_header ulm_nifti_header(const ulm_grid *grid, size_t components,
                                   const char *description) {
    enum { VECTOR = 1007, MILLIMETRES = 2, SCANNER = 1 };
    const bool vector = components > 1;
    ulm_nifti1_header h = {.header_bytes = 348,
                           .dim = {vector ? 5 : 3, 1, 1, 1, 1, (int16_t)components, 1, 1},
                           .intent_code = vector ? VECTOR : 0,
                           .datatype = ULM_NIFTI_FLOAT32,
                           .bits = 32,
                           .pixdim = {1, 1, 1, 1, 1, 1, 1, 1},
                           .data_offset = sizeof h,
                           .slope = 1,
                           .units = MILLIMETRES,
                           .qform_code = SCANNER,
                           .sform_code = SCANNER,
                           .magic = "n+1"};
    g_strlcpy(h.description, description, sizeof h.description);
    ULM_EACH_AXIS (k) {
        h.dim[k + 1] = (int16_t)grid->size[k];
        h.pixdim[k + 1] = h.rows[k][k] = (float)(grid->step_m[k] * 1e3);
        h.offset[k] = h.rows[k][3] = (float)(grid->origin_m[k] * 1e3);
    }
    return h;
}
