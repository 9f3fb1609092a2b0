/* This rank's GPU, as the stages use it. */
#pragma once
#include "base/error.h"
#include "base/geometry.h"
#include "gpu/driver.h"

/** Returns how many GPUs the node has. The build must have a back end. */
int ulm_gpu_open(int rank_on_node);
void ulm_gpu_close(void);

/** Waits for the GPU, and fails if it has. Succeeds if none is open. */
ulm_status ulm_gpu_status(ulm_error *err);

/** Memory on the GPU that is released together. */
typedef GPtrArray ulm_gpu_arena;
ulm_gpu_arena *ulm_gpu_arena_new(void);

/** A copy of the host's array, or zeros if that is NULL. */
void *ulm_gpu_array(ulm_gpu_arena *arena, const void *host, size_t count, size_t size);
#define ULM_GPU_ZEROS(arena, type, count) ((type *)ulm_gpu_array(arena, NULL, count, sizeof(type)))
#define ULM_GPU_COPY(arena, host, count) ulm_gpu_array(arena, host, count, sizeof *(host))

/** Memory on the GPU that lasts until the next call, here or below. */
void *ulm_gpu_scratch(size_t bytes);

/** Copies the voxels of `part` in every frame from the GPU. If `to` is on the host, it must hold
 * just `part`. */
void ulm_gpu_copy(ulm_box part, const ulm_volumes *from, const ulm_volumes *to);

/** The arguments for copying `part` between arrays that hold these boxes. */
ulm_copy_box_arguments ulm_gpu_box_copy(ulm_box part, const void *from, ulm_box from_box, void *to,
                                        ulm_box to_box);

/** The `mean_power` kernel, on either side, over some evenly spread frames of the first component.
 */
void ulm_mean_power(const ulm_volumes *block, size_t frames, float *mean, float *mean_log2);
