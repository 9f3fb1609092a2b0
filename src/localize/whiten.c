#include "localize/whiten.h"

#include "base/memory.h"

#include <string.h>

static float complex *gain_over(ulm_box box, const ulm_noise *noise, const ulm_calibration *c) {
    float complex *gain = ULM_BUFFER(float complex, ulm_box_voxels(box));
    const int x = box.low[ULM_X], count = box.size[ULM_X];
    g_autofree float *scale = g_new(float, (size_t)count);
    ULM_EACH_ROW (box, y, z) {
        ulm_noise_scale_row(noise, x, y, z, count, scale);
        ulm_carrier_undo_row(&c->optics.carrier, &c->imaging.grid, x, y, z, count, scale,
                             gain + ulm_box_index(box, x, y, z));
    }
    return gain;
}

ulm_whitener ulm_whitener_new(const ulm_field *field, const ulm_calibration *calibration) {
    ulm_whitener w = {.field = field, .gains = g_new0(float complex *, field->n_held + 1)};
    w.noise = ulm_noise_measure(field, &calibration->imaging);
    for (size_t i = 0; i < field->n_held; i++) {
        const ulm_box extent = ulm_block_extent(&field->blocks, field->first_held + i);
        w.gains[i] = gain_over(extent, &w.noise, calibration);
        ULM_EACH_AXIS (k)
            w.room[k] = MAX(w.room[k], extent.size[k]);
    }
    w.canvas = ulm_canvas_for((ulm_box){0}, w.room);
    w.unblurred = ULM_BUFFER(float complex, w.canvas.length);
    w.volume = ULM_BUFFER(float complex, w.canvas.length);
    ulm_whitener_set_blur(&w, &calibration->optics);
    return w;
}

void ulm_whitener_clear(ulm_whitener *w) {
    for (size_t i = 0; i < w->field->n_held; i++)
        g_free(w->gains[i]);
    ulm_noise_clear(&w->noise);
    g_free(w->gains);
    g_free(w->unblurred);
    g_free(w->volume);
}

int ulm_blur_weights(double blur, float weights[2 * ULM_CANVAS_PAD + 1]) {
    const int reach = MIN((int)(3 * blur), ULM_CANVAS_PAD);
    for (int i = -reach; i <= reach; i++)
        weights[i + reach] = i ? (float)exp(-0.5 * ulm_square(i / blur)) : 1;
    return reach;
}

void ulm_whitener_set_blur(ulm_whitener *w, const ulm_optics *optics) {
    w->blur_reach = ulm_blur_weights(optics->blur, w->weights);
    for (int i = 0; i <= 2 * w->blur_reach; i++)
        w->weights[i] /= (float)sqrt(optics->blur_noise);
}

/* A frame waits here until no halo needs the old one. */
static float complex *slot_of(const ulm_whitener *w, size_t held, size_t frame) {
    return ulm_field_spare(w->field, held) +
           frame % ULM_VISIT_FRAMES * ulm_box_voxels(w->field->held[held].box);
}

static void write_back(const ulm_whitener *w, size_t held, size_t frame) {
    const ulm_volumes *block = &w->field->held[held];
    memcpy(ulm_volume(block, frame, 0), slot_of(w, held, frame),
           ulm_box_voxels(block->box) * sizeof *block->iq);
}

static void keep_frame(const ulm_whitener *w, size_t held, size_t frame) {
    if (frame >= ULM_VISIT_FRAMES)
        write_back(w, held, frame - ULM_VISIT_FRAMES);
    ulm_canvas_copy_out(&w->canvas, w->volume, w->field->held[held].box, slot_of(w, held, frame));
}

void ulm_whiten(ulm_whitener *w, size_t block, size_t frame, const ulm_piece *pieces,
                size_t n_pieces) {
    const ulm_kernels *kernels = ulm_best_kernels();
    const ulm_box box = ulm_block_extent(&w->field->blocks, block);
    const float complex *gain = w->gains[block - w->field->first_held];
    if (memcmp(box.size, w->canvas.box.size, sizeof box.size) != 0) { /* restore the zeros around */
        memset(w->unblurred, 0, w->canvas.length * sizeof *w->volume);
        memset(w->volume, 0, w->canvas.length * sizeof *w->volume);
    }
    w->canvas = ulm_canvas_for(box, w->room);
    for (const ulm_piece *piece = pieces; piece < pieces + n_pieces; piece++) {
        const int x = piece->part.low[ULM_X];
        const size_t count = (size_t)piece->part.size[ULM_X];
        ULM_EACH_ROW (piece->part, y, z) {
            const float complex *row = piece->iq + ulm_box_index(piece->box, x, y, z);
            const size_t index = ulm_canvas_index(&w->canvas, x, y, z);
            if (w->field_is_white)
                memcpy(w->volume + index, row, count * sizeof *row);
            else
                kernels->multiply(row, gain + ulm_box_index(box, x, y, z), count,
                                  w->unblurred + index);
        }
    }
    if (w->field_is_white)
        return;
    const size_t plane = w->canvas.stride[ULM_Z], reach = (size_t)w->blur_reach;
    const size_t length =
        (size_t)(box.size[ULM_Y] - 1) * w->canvas.stride[ULM_Y] + (size_t)box.size[ULM_X];
    for (size_t z = 0; z < (size_t)box.size[ULM_Z]; z++) {
        const size_t first = w->canvas.first + z * plane;
        kernels->blur(w->unblurred + first - reach * plane, plane, w->weights, 2 * reach + 1,
                      length, w->volume + first);
    }
    if (w->keeps_frames)
        keep_frame(w, block - w->field->first_held, frame);
}

static void only_whiten(void *whitener, size_t block, size_t frame, const ulm_piece *pieces,
                        size_t n_pieces) {
    ulm_whiten(whitener, block, frame, pieces, n_pieces);
}

void ulm_whiten_in_place(ulm_whitener *w) {
    const ulm_field *field = w->field;
    if (!w->keeps_frames) {
        w->keeps_frames = true;
        ulm_field_visit(field, field->frames, only_whiten, w);
    }
    for (size_t i = 0; i < field->n_held; i++) {
        for (size_t f = field->frames - MIN(field->frames, ULM_VISIT_FRAMES); f < field->frames;
             f++)
            write_back(w, i, f);
    }
    w->keeps_frames = false;
    w->field_is_white = true;
}
