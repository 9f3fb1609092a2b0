#include "localize/sites.h"

#include "base/memory.h"
#include "base/points.h"

#include <string.h>

enum { MARGIN = ULM_SITE_MARGIN };

ulm_sites ulm_sites_new(size_t length) {
    return (ulm_sites){.runs = ULM_ARRAY(ulm_site_run),
                       .values = ULM_BUFFER(float complex, length),
                       .mask = ULM_BUFFER(uint8_t, length),
                       .found = ULM_BUFFER(uint32_t, length)};
}

void ulm_sites_clear(ulm_sites *sites) {
    g_clear_pointer(&sites->runs, g_array_unref);
    g_free(sites->values);
    g_free(sites->mask);
    g_free(sites->found);
}

/* Marks a cube round each voxel found. A run of found voxels along x shares one brick of marks. */
static void mark_surroundings(ulm_sites *sites, size_t n_found) {
    const size_t *stride = sites->canvas.stride;
    for (size_t i = 0, length = 1; i < n_found; i += length) {
        for (length = 1;
             i + length < n_found && sites->found[i + length] == sites->found[i] + length;)
            length++;
        uint8_t *corner = sites->mask + sites->found[i] - MARGIN * (1 + stride[1] + stride[2]);
        for (size_t z = 0; z <= (stride[2] ? 2 * MARGIN : 0); z++)
            for (size_t y = 0; y <= (stride[1] ? 2 * MARGIN : 0); y++)
                memset(corner + z * stride[2] + y * stride[1], 1, length + 2 * (size_t)MARGIN);
    }
}

static void keep_marked(ulm_sites *sites, const float complex *volume, const uint8_t *marks,
                        size_t row) {
    const uint8_t *end = marks + row + sites->canvas.box.size[ULM_X];
    for (const uint8_t *at = marks + row; (at = memchr(at, 1, (size_t)(end - at)));) {
        const uint8_t *gap = memchr(at, 0, (size_t)(end - at));
        const ulm_site_run run = {(uint32_t)(at - marks), (uint32_t)((gap ? gap : end) - at)};
        memcpy(sites->values + sites->count, volume + run.first, run.count * sizeof *volume);
        g_array_append_val(sites->runs, run);
        sites->count += run.count;
        at += run.count;
    }
}

void ulm_sites_keep(ulm_sites *sites, const ulm_canvas *canvas, const float complex *volume,
                    const uint8_t *marks) {
    sites->canvas = *canvas;
    sites->count = 0;
    g_array_set_size(sites->runs, 0);
    ULM_EACH_ROW (canvas->box, y, z)
        keep_marked(sites, volume, marks, ulm_canvas_index(canvas, canvas->box.low[ULM_X], y, z));
}

void ulm_sites_select(ulm_sites *sites, const ulm_canvas *canvas, const float complex *volume,
                      float threshold) {
    sites->canvas = *canvas;
    memset(sites->mask, threshold < 0, canvas->length);
    if (threshold >= 0)
        mark_surroundings(
            sites, ulm_best_kernels()->find_above(volume, canvas->length, threshold, sites->found));
    ulm_sites_keep(sites, canvas, volume, sites->mask);
}

void ulm_sites_spread(const ulm_sites *sites, float complex *volume) {
    const float complex *values = sites->values;
    memset(volume, 0, sites->canvas.length * sizeof *volume);
    for (guint r = 0; r < sites->runs->len; r++) {
        const ulm_site_run run = g_array_index(sites->runs, ulm_site_run, r);
        memcpy(volume + run.first, values, run.count * sizeof *volume);
        values += run.count;
    }
}

/* Of two equal voxels, the earlier wins. */
static bool is_peak(const ulm_canvas *canvas, const float complex *voxel) {
    const float power = ulm_power(*voxel);
    const ptrdiff_t order[3] = {0, -1, 1}; /* the nearest neighbours rule out most */
    for (int i = 1; i < 27; i++) {
        const ptrdiff_t offset = order[i % 3] + order[i / 3 % 3] * (ptrdiff_t)canvas->stride[1] +
                                 order[i / 9] * (ptrdiff_t)canvas->stride[2];
        const float other = ulm_power(voxel[offset]);
        if (other > power || (other == power && offset < 0))
            return false;
    }
    return true;
}

static int brightest_first(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_peak *)b)->power, ((const ulm_peak *)a)->power);
}

void ulm_sites_peaks(const ulm_sites *sites, const float complex *volume, float threshold,
                     GArray *peaks) {
    const ulm_kernels *kernels = ulm_best_kernels();
    g_array_set_size(peaks, 0);
    for (guint r = 0; r < sites->runs->len; r++) {
        const ulm_site_run run = g_array_index(sites->runs, ulm_site_run, r);
        const size_t count =
            kernels->find_above(volume + run.first, run.count, threshold, sites->found);
        for (size_t i = 0; i < count; i++) {
            const size_t index = (size_t)run.first + sites->found[i];
            if (!is_peak(&sites->canvas, volume + index))
                continue;
            ulm_peak peak = {.power = ulm_power(volume[index])};
            ulm_canvas_voxel(&sites->canvas, index, peak.voxel);
            g_array_append_val(peaks, peak);
        }
    }
    g_array_sort(peaks, brightest_first);
}
