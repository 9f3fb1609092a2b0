#include "localize/features.h"

#include "base/points.h"

enum { SEEN = 26 + 6 };

ulm_psf_sketch ulm_sketch_psf(const ulm_canvas *canvas, const float complex *table) {
    const float complex *centre = table + ulm_canvas_index(canvas, 0, 0, 0);
    ulm_psf_sketch sketch;
    ptrdiff_t step[3];
    ULM_EACH_AXIS (k) {
        sketch.lag[k] = crealf(centre[canvas->stride[k]]) > 0.86F ? 2 : 1;
        step[k] = sketch.lag[k] * (ptrdiff_t)canvas->stride[k];
    }
    float *trait = sketch.traits;
    ULM_EACH_AXIS (k) {
        const ptrdiff_t other = step[(k + 1) % 3];
        *trait++ = (float)sketch.lag[k] - 1;
        *trait++ = 3 * (crealf(centre[step[k]]) - 0.7F);
        *trait++ = 3 * cimagf(centre[step[k]]);
        *trait++ = 2 * (crealf(centre[2 * step[k]]) - 0.2F);
        *trait++ = 2 * crealf(centre[step[k] + other] - centre[step[k] - other]);
    }
    return sketch;
}

ulm_site_rows ulm_site_rows_new(size_t channels) {
    return (ulm_site_rows){ULM_ARRAY(ulm_key),
                           g_array_new(false, false, (guint)(channels * sizeof(float))), channels};
}

void ulm_site_rows_clear(ulm_site_rows *rows) {
    g_clear_pointer(&rows->keys, g_array_unref);
    g_clear_pointer(&rows->values, g_array_unref);
}

ulm_tensor ulm_site_rows_tensor(const ulm_site_rows *rows) {
    return (ulm_tensor){rows->keys->len, rows->channels, ULM_ITEMS(rows->values, float), NULL};
}

/* The cube of 26 neighbours, then the next voxel out along each axis. */
static void look_around(const float complex *centre, const ptrdiff_t step[3],
                        float complex seen[SEEN]) {
    for (ptrdiff_t z = -1; z <= 1; z++)
        for (ptrdiff_t y = -1; y <= 1; y++)
            for (ptrdiff_t x = -1; x <= 1; x++)
                if (x || y || z)
                    *seen++ = centre[x * step[0] + y * step[1] + z * step[2]];
    ULM_EACH_AXIS (k) {
        *seen++ = centre[-2 * step[k]];
        *seen++ = centre[2 * step[k]];
    }
}

void ulm_add_features(const ulm_canvas *canvas, const float complex *volume, ulm_key key,
                      const ulm_psf_sketch *psf, ulm_site_rows *features) {
    const float complex *centre =
        volume + ulm_canvas_index(canvas, ulm_key_along(key, ULM_X), ulm_key_along(key, ULM_Y),
                                  ulm_key_along(key, ULM_Z));
    ptrdiff_t step[3];
    ULM_EACH_AXIS (k)
        step[k] = psf->lag[k] * (ptrdiff_t)canvas->stride[k];
    struct {
        float complex seen[SEEN];
        float own, level, noise;
        float traits[ULM_PSF_TRAITS];
    } row;
    _Static_assert(sizeof row == ULM_FEATURES * sizeof(float), "the row has every feature");
    look_around(centre, step, row.seen);
    const float power = ulm_power(*centre);
    float brightest = power;
    for (size_t i = 0; i < SEEN; i++)
        brightest = MAX(brightest, ulm_power(row.seen[i]));
    const float scale = 1 / sqrtf(brightest), magnitude = sqrtf(power);
    const float complex turn = 2 * scale / magnitude * conjf(*centre);
    for (size_t i = 0; i < SEEN; i++)
        row.seen[i] *= turn;
    row.own = 4 * magnitude * scale - 2;
    row.level = 0.4F * ulm_rough_log2(brightest) - 2.5F;
    row.noise = 8 * scale - 1;
    memcpy(row.traits, psf->traits, sizeof row.traits);
    g_array_append_val(features->keys, key);
    g_array_append_vals(features->values, &row, 1);
}
