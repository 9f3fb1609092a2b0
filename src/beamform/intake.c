#include "beamform/intake.h"

#include "base/memory.h"

enum { BLOCK = 32, ROWS = 2 * ULM_LANE_FRAMES };

ulm_intake ulm_intake_new(const ulm_acquisition *a) {
    /* An odd number of cache lines, so that rows fall in different sets of the cache. */
    const size_t row_length = (ulm_divide_up(a->n_samples, 16) | 1) * 16;
    return (ulm_intake){.kernels = ulm_best_kernels(),
                        .n_channels = a->n_elements,
                        .n_samples = a->n_samples,
                        .rows = ULM_BUFFER(float, row_length *ROWS *(BLOCK + 1)),
                        .row_length = row_length,
                        .zeros = ULM_BUFFER(float, a->n_samples),
                        .samples = ULM_BUFFER(ulm_lanes, a->n_samples)};
}

void ulm_intake_clear(ulm_intake *intake) {
    g_free(intake->rows);
    g_free(intake->zeros);
    g_free(intake->samples);
}

static float *own_row(const ulm_intake *in, size_t row, size_t channel_in_block) {
    return in->rows + (row * (BLOCK + 1) + channel_in_block) * in->row_length;
}

static float sign_of(const ulm_intake *in, size_t row) {
    return row % 2 && in->view.conjugate ? -1 : 1;
}

/* Where channels are the fast axis, a cache line holds many: transpose a block of them at once. */
static void convert_block(ulm_intake *in, size_t first) {
    in->first_in_rows = first;
    for (size_t row = 0; row < 2 * in->frames; row++) {
        const ulm_stored_frame *frame = &in->view.frames[row / 2];
        for (size_t s = 0; frame->parts[row % 2] && s < in->n_samples; s++) {
            const char *from = frame->parts[row % 2] + (ptrdiff_t)first * frame->channel_stride +
                               (ptrdiff_t)s * frame->sample_stride;
            __builtin_prefetch(from + 8 * frame->sample_stride);
            __builtin_prefetch(from + 8 * frame->sample_stride + 64);
            in->kernels->to_floats(in->view.type, from, frame->channel_stride,
                                   MIN(BLOCK, in->n_channels - first), sign_of(in, row),
                                   own_row(in, row, 0) + s, in->row_length);
        }
    }
}

static const float *row_of(ulm_intake *in, size_t row, ptrdiff_t column) {
    const ulm_stored_frame *frame = &in->view.frames[row / 2];
    if (row / 2 >= in->frames || !frame->parts[row % 2])
        return in->zeros;
    if (frame->channel_stride < frame->sample_stride && !in->view.columns) {
        if (in->first_in_rows != (size_t)column / BLOCK * BLOCK)
            convert_block(in, (size_t)column / BLOCK * BLOCK);
        return own_row(in, row, (size_t)column % BLOCK);
    }
    const char *from = frame->parts[row % 2] + column * frame->channel_stride;
    if (in->view.type == ULM_F32 && frame->sample_stride == sizeof(float) && sign_of(in, row) > 0)
        return (const void *)from;
    in->kernels->to_floats(in->view.type, from, frame->sample_stride, in->n_samples,
                           sign_of(in, row), own_row(in, row, 0), 1);
    return own_row(in, row, 0);
}

float ulm_intake_load(ulm_intake *in, size_t channel) {
    const ptrdiff_t column = in->view.columns ? in->view.columns[channel] : (ptrdiff_t)channel;
    if (column < 0)
        return 0;
    const float *rows[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        rows[row] = row_of(in, row, column);
    return in->kernels->to_lanes(rows, in->n_samples, in->samples);
}
