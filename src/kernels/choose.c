/* Compiled once, for the baseline: picks a table at run time. */
#include "kernels/kernels.h"
#include "kernels/taps.h"

#include <glib.h>

extern const ulm_kernels ulm_kernels_baseline, ulm_kernels_avx2, ulm_kernels_avx512;

const ulm_kernels *const *ulm_all_kernels(void) {
    static const ulm_kernels *tables[4];
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        size_t count = 0;
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
            tables[count++] = &ulm_kernels_avx512;
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
            tables[count++] = &ulm_kernels_avx2;
#endif
        tables[count] = &ulm_kernels_baseline;
        ulm_fill_tap_table();
        g_once_init_leave(&ready, 1);
    }
    return tables;
}

const ulm_kernels *ulm_best_kernels(void) {
    static const ulm_kernels *best;
    static gsize ready;
    if (g_once_init_enter(&ready)) {
        const ulm_kernels *const *tables = ulm_all_kernels();
        best = tables[0];
        for (size_t i = 1; tables[i]; i++)
            if (g_strcmp0(g_getenv("VASCULUM_KERNELS"), tables[i]->name) == 0)
                best = tables[i];
        g_once_init_leave(&ready, 1);
    }
    return best;
}
