/* The GPU's table of kernels and library calls: all that differs between CUDA and the emulation on
 * which the tests run the same threads. This is C that is also CUDA C++.
 *
 * Work is queued in order. The first failure is kept; after it nothing is done, and downloads give
 * zeros. So ask for `fault` before trusting a result. */
#pragma once
#include "gpu/threads/clutter.h"
#include "gpu/threads/fk.h"
#include "gpu/threads/resample.h"
#include "gpu/threads/sums.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Each NAME has ulm_NAME_arguments and ulm_NAME_thread. */
// clang-format off
#define ULM_GPU_KERNELS(X)                                                                         \
    X(resample) X(long_sum) X(short_sum) X(sum_lines) X(add_terms) X(migrate)                      \
    X(copy_box) X(mean_power) X(gather) X(refit) X(mark_sites) X(keep_sites)
// clang-format on

#define ULM_DECLARE_LAUNCH(name)                                                                   \
    void (*name)(size_t threads, const ulm_##name##_arguments *arguments);

/** Column-major, as in BLAS. `form` is N, T or C; `step` leads to the next matrix of a batch. */
typedef struct {
    void *values;
    char form;
    size_t leading, step;
} ulm_gpu_matrix;

/** c = alpha a b + beta c in single-precision complex numbers, where c is m x n and a is m x k. */
typedef struct {
    size_t m, n, k, batch;
    float alpha, beta;
    ulm_gpu_matrix a, b, c;
} ulm_gpu_product;

enum { ULM_GPU_SLOTS = 32 };

typedef struct {
    ULM_GPU_KERNELS(ULM_DECLARE_LAUNCH)
    /** Ranks on a node take its GPUs in turn. Returns how many there are. */
    int (*open)(int rank_on_node);
    void (*close)(void);
    const char *(*name)(void);
    size_t (*free_bytes)(void);
    /** Waits for the queue. Returns the first failure, or NULL. */
    const char *(*fault)(void);

    /** Zeroed. Without room it gives NULL, which is a failure only if `needed`. */
    void *(*allocate)(size_t bytes, bool needed);
    void (*release)(void *memory);
    /** Lets kernels and `send` reach some of the host's memory. Returns its address for kernels. */
    void *(*pin)(void *host, size_t bytes);
    void (*unpin)(void *host);
    void (*zero)(void *memory, size_t bytes);
    void (*upload)(void *to, const void *host, size_t bytes);
    void (*download)(void *host, const void *from, size_t bytes);

    /** Uploads beside the queue's earlier work. Each slot goes round: `claim` waits until its
     * memory is free on both sides, and `finish` follows the last work that reads it. */
    void (*claim)(size_t slot);
    void (*send)(size_t slot, void *to, const void *pinned, size_t bytes);
    void (*finish)(size_t slot);

    /** Transforms in place, of `batch` arrays that follow one another; the last axis is the
     * fastest. */
    void *(*plan_transform)(int axes, const int *lengths, size_t batch);
    void (*transform)(void *plan, void *values, int sign);
    void (*free_transform)(void *plan);
    void (*multiply)(const ulm_gpu_product *product);
    /** Adds a^H a to the lower half of `gram`, in double precision; a is count x frames. */
    void (*add_gram)(size_t frames, size_t count, const void *a, void *gram);
} ulm_gpu_driver;

/** NULL in a build without a GPU back end. */
const ulm_gpu_driver *ulm_gpu(void);

#ifdef __cplusplus
}
#endif
