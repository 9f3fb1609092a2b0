#include "analysis/images.h"

#include "base/memory.h"
#include "gpu/gpu.h"

#include <string.h>

static float *block_power(const ulm_volumes *block, size_t frames) {
    float *power = g_new(float, ulm_box_voxels(block->box));
    g_autofree float *unused = g_new(float, ulm_box_voxels(block->box));
    ulm_mean_power(block, MIN(frames, block->frames), power, unused);
    return power;
}

float *ulm_mean_power_image(const ulm_field *field, size_t frames) {
    const ulm_blocks *blocks = &field->blocks;
    const int me = ulm_rank(field->comm);
    float *image = me == 0 ? ULM_BUFFER(float, ulm_box_voxels(blocks->whole)) : NULL;
    g_autofree float **powers = g_new(float *, field->n_held + 1);
    for (size_t i = 0; i < field->n_held; i++)
        powers[i] = block_power(&field->held[i], frames);
    ULM_EXCHANGE(field->comm, 0);
    for (size_t b = 0; b < blocks->count; b++) {
        const int owner = ulm_block_owner(blocks, b, ulm_ranks(field->comm));
        const ulm_box box = ulm_block_core(blocks, b);
        const int count = (int)ulm_box_voxels(box), x = box.low[ULM_X];
        if (me != owner && me != 0)
            continue;
        g_autofree float *power =
            me == owner ? powers[b - field->first_held] : g_new(float, (size_t)count);
        if (me != 0) {
            ulm_count_sent((double)count * sizeof *power);
            MPI_Send(power, count, MPI_FLOAT, 0, 0, field->comm);
            continue;
        }
        if (owner != 0)
            MPI_Recv(power, count, MPI_FLOAT, owner, 0, field->comm, MPI_STATUS_IGNORE);
        ULM_EACH_ROW (box, y, z)
            memcpy(image + ulm_box_index(blocks->whole, x, y, z),
                   power + ulm_box_index(box, x, y, z), (size_t)box.size[ULM_X] * sizeof *power);
    }
    return image;
}
