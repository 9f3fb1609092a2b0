/* Stored numbers to floats. Each common type and stride gets a loop of its own, which the compiler
 * turns into vector loads and shuffles. */
#include "kernels/vector/vector.h"

#include <string.h>

INLINE float number_at(ulm_number_type type, const char *place) {
#define AS(kind)                                                                                   \
    do {                                                                                           \
        kind value;                                                                                \
        memcpy(&value, place, sizeof value);                                                       \
        return (float)value;                                                                       \
    } while (0)
    if (type == ULM_I16)
        AS(int16_t);
    if (type == ULM_I32)
        AS(int32_t);
    if (type == ULM_F32)
        AS(float);
    AS(double);
}

/* Calls `loop` with a constant type. */
#define BY_TYPE(loop, ...)                                                                         \
    (type == ULM_I16   ? loop(ULM_I16, __VA_ARGS__)                                                \
     : type == ULM_I32 ? loop(ULM_I32, __VA_ARGS__)                                                \
     : type == ULM_F32 ? loop(ULM_F32, __VA_ARGS__)                                                \
                       : loop(ULM_F64, __VA_ARGS__))

INLINE void floats(ulm_number_type type, const char *from, ptrdiff_t stride, size_t count,
                   float scale, float *restrict out, size_t out_stride) {
    for (size_t i = 0; i < count; i++)
        out[i * out_stride] = scale * number_at(type, from + (ptrdiff_t)i * stride);
}

INLINE void floats_by_stride(ulm_number_type type, const char *from, ptrdiff_t stride, size_t count,
                             float scale, float *out, size_t out_stride) {
    const ptrdiff_t size = (ptrdiff_t)ulm_number_size(type);
    if (out_stride == 1 && stride == size)
        floats(type, from, size, count, scale, out, 1);
    else if (out_stride == 1 && stride == 2 * size)
        floats(type, from, 2 * size, count, scale, out, 1);
    else
        floats(type, from, stride, count, scale, out, out_stride);
}

void KERNEL(to_floats)(ulm_number_type type, const char *from, ptrdiff_t stride, size_t count,
                       float scale, float *out, size_t out_stride) {
    BY_TYPE(floats_by_stride, from, stride, count, scale, out, out_stride);
}

INLINE void pairs(ulm_number_type type, const char *real, const char *imaginary, ptrdiff_t stride,
                  size_t count, float sign, float *restrict out) {
    for (size_t i = 0; i < count; i++) {
        out[2 * i] = number_at(type, real + (ptrdiff_t)i * stride);
        out[2 * i + 1] = sign * number_at(type, imaginary + (ptrdiff_t)i * stride);
    }
}

INLINE void pairs_by_stride(ulm_number_type type, const char *real, const char *imaginary,
                            ptrdiff_t stride, size_t count, float sign, float *out) {
    const ptrdiff_t size = (ptrdiff_t)ulm_number_size(type);
    if (stride == 2 * size && imaginary == real + size)
        pairs(type, real, real + size, 2 * size, count, sign, out);
    else if (stride == size)
        pairs(type, real, imaginary, size, count, sign, out);
    else
        pairs(type, real, imaginary, stride, count, sign, out);
}

void KERNEL(to_complex)(ulm_number_type type, const char *real, const char *imaginary,
                        ptrdiff_t stride, size_t count, float sign, float complex *out) {
    BY_TYPE(pairs_by_stride, real, imaginary ? imaginary : real, stride, count,
            imaginary ? sign : 0, (float *)out);
}
