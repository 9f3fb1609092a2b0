#include "localize/bands.h"

#include "base/memory.h"
#include "base/points.h"

#include <cblas.h>

struct ulm_bands {
    int count, taps, taken;
    size_t length;
    ulm_localizer *locate;
    float complex *ring; /* the last `taps` frames */
    float complex *band;
    ulm_sites sites;
};

double ulm_bands_bytes(int count, size_t canvas_length) {
    return (2.0 * count + 2) * (double)canvas_length * sizeof(float complex);
}

ulm_bands *ulm_bands_new(int count, size_t canvas_length, ulm_localizer *locate) {
    const int taps = 2 * count - 1;
    const ulm_bands bands = {count,
                             taps,
                             0,
                             canvas_length,
                             locate,
                             ulm_buffer((size_t)taps * canvas_length, sizeof(float complex)),
                             ULM_BUFFER(float complex, canvas_length),
                             ulm_sites_new(canvas_length)};
    return g_memdup2(&bands, sizeof bands);
}

void ulm_bands_free(ulm_bands *bands) {
    ulm_sites_clear(&bands->sites);
    g_free(bands->ring);
    g_free(bands->band);
    g_free(bands);
}

/* A Hann window over the frames that exist, scaled to keep the noise's power. */
static void filter(const ulm_bands *b, int frame, int band) {
    g_autofree float complex *weights = g_new0(float complex, (size_t)b->taps + 1);
    float power = 0;
    for (int f = MAX(frame - b->count + 1, 0); f < MIN(frame + b->count, b->taken); f++) {
        const double lag = (double)(f - frame) / b->count;
        weights[f % b->taps] =
            (float complex)((1 + cos(M_PI * lag)) * ulm_turn((band + 0.5) * lag));
        power += ulm_power(weights[f % b->taps]);
    }
    cblas_cgemv(CblasColMajor, CblasNoTrans, (int)b->length, b->taps,
                &(float complex){1 / sqrtf(power)}, b->ring, (int)b->length, weights, 1,
                &(float complex){0}, b->band, 1);
}

static int brightest_first(const void *a, const void *b) {
    return ULM_ORDER(ulm_power(((const ulm_spot *)b)->amplitude),
                     ulm_power(((const ulm_spot *)a)->amplitude));
}

/* A bubble shows in the next band too: at the same place, or faintly. */
static bool is_copy(const ulm_frame *frame, const ulm_spot *spot, const ulm_spot *brighter) {
    const double apart = ulm_separation(&frame->calibration->optics, spot->at, brighter->at);
    return apart < 0.5 || ulm_power(spot->amplitude) <
                              2 * ulm_stray_power(frame, ulm_power(brighter->amplitude), apart);
}

static void search_frame(ulm_bands *b, ulm_frame frame, int index, GArray *spots) {
    const ulm_canvas canvas = frame.sites->canvas;
    g_autoptr(GArray) all = ULM_ARRAY(ulm_spot), found = ULM_ARRAY(ulm_spot);
    frame.sites = &b->sites;
    frame.volume = b->band;
    for (int band = 0; band < b->count; band++) {
        filter(b, index, band);
        ulm_sites_select(&b->sites, &canvas, b->band, ULM_SEED_SHARE * frame.threshold);
        b->locate(&frame, g_array_set_size(found, 0));
        g_array_append_vals(all, found->data, found->len);
    }
    g_array_sort(all, brightest_first);
    for (guint i = 0, first = spots->len; i < all->len; i++) {
        ulm_spot spot = g_array_index(all, ulm_spot, i);
        bool copy = false;
        for (guint j = first; j < spots->len; j++)
            copy |= is_copy(&frame, &spot, &g_array_index(spots, ulm_spot, j));
        spot.frame = index;
        if (!copy)
            g_array_append_val(spots, spot);
    }
}

void ulm_search_bands(ulm_bands *b, const ulm_frame *frame, bool last, GArray *spots) {
    memcpy(b->ring + (size_t)(b->taken++ % b->taps) * b->length, frame->volume,
           b->length * sizeof *b->ring);
    for (int f = MAX(b->taken - b->count, 0); f < b->taken - (last ? 0 : b->count - 1); f++)
        search_frame(b, *frame, f, spots);
}
