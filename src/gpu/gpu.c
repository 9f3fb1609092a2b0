#include "gpu/gpu.h"

#include "kernels/kernels.h"

static _Thread_local struct {
    bool is_open;
    void *scratch;
    size_t scratch_bytes;
} state;

/* A back end that is linked in replaces this. */
__attribute__((weak)) const ulm_gpu_driver *ulm_gpu(void) {
    return NULL;
}

int ulm_gpu_open(int rank_on_node) {
    state.is_open = true;
    return ulm_gpu()->open(rank_on_node);
}

void ulm_gpu_close(void) {
    if (!state.is_open)
        return;
    ulm_gpu()->release(state.scratch);
    ulm_gpu()->close();
    memset(&state, 0, sizeof state);
}

ulm_status ulm_gpu_status(ulm_error *err) {
    const char *fault = state.is_open ? ulm_gpu()->fault() : NULL;
    return fault ? ulm_fail(err, "the GPU failed: %s", fault) : ULM_OK;
}

ulm_gpu_arena *ulm_gpu_arena_new(void) {
    return g_ptr_array_new_with_free_func(ulm_gpu()->release);
}

void *ulm_gpu_array(ulm_gpu_arena *arena, const void *host, size_t count, size_t size) {
    void *array = ulm_gpu()->allocate(count * size, true);
    if (host)
        ulm_gpu()->upload(array, host, count * size);
    g_ptr_array_add(arena, array);
    return array;
}

void *ulm_gpu_scratch(size_t bytes) {
    if (bytes > state.scratch_bytes) {
        ulm_gpu()->release(state.scratch);
        state.scratch = ulm_gpu()->allocate(bytes, true);
        state.scratch_bytes = bytes;
    }
    return state.scratch;
}

static size_t lay_out(ulm_box part, ulm_box box, size_t strides[4]) {
    strides[0] = 1;
    ULM_EACH_AXIS (k)
        strides[k + 1] = strides[k] * (size_t)box.size[k];
    return ulm_box_index(box, part.low[ULM_X], part.low[ULM_Y], part.low[ULM_Z]);
}

ulm_copy_box_arguments ulm_gpu_box_copy(ulm_box part, const void *from, ulm_box from_box, void *to,
                                        ulm_box to_box) {
    ulm_copy_box_arguments copy = {.volumes = 1};
    copy.from = (const ulm_pair *)from + lay_out(part, from_box, copy.from_strides);
    copy.to = (ulm_pair *)to + lay_out(part, to_box, copy.to_strides);
    ULM_EACH_AXIS (k)
        copy.size[k] = (size_t)part.size[k];
    return copy;
}

void ulm_gpu_copy(ulm_box part, const ulm_volumes *from, const ulm_volumes *to) {
    const size_t bytes = to->frames * ulm_frame_stride(to) * sizeof *to->iq;
    void *packed = to->on_gpu ? to->iq : ulm_gpu_scratch(bytes);
    ulm_copy_box_arguments copy = ulm_gpu_box_copy(part, from->iq, from->box, packed, to->box);
    copy.volumes = to->frames * to->components;
    ulm_gpu()->copy_box(ulm_box_voxels(part), &copy);
    if (!to->on_gpu)
        ulm_gpu()->download(to->iq, packed, bytes);
}

void ulm_mean_power(const ulm_volumes *block, size_t frames, float *mean, float *mean_log2) {
    enum { RUN = 2048 }; /* so that the sums stay in the cache */
    const size_t voxels = ulm_box_voxels(block->box);
    const size_t stride = block->frames / frames * ulm_frame_stride(block);
    if (!block->on_gpu) {
        for (size_t first = 0; first < voxels; first += RUN)
            ulm_best_kernels()->mean_power(block->iq + first, MIN(RUN, voxels - first), frames,
                                           stride, mean + first, mean_log2 + first);
        return;
    }
    float *both = ulm_gpu_scratch(2 * voxels * sizeof *both);
    ulm_gpu()->mean_power(voxels, &(ulm_mean_power_arguments){(ulm_pair *)block->iq, frames, stride,
                                                              both, both + voxels});
    ulm_gpu()->download(mean, both, voxels * sizeof *mean);
    ulm_gpu()->download(mean_log2, both + voxels, voxels * sizeof *mean);
}
