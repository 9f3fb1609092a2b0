#include "aberration/aberration.h"

#include "aberration/health.h"
#include "aberration/wavefronts.h"
#include "base/random.h"

const char *const ulm_aberration_choices[] = {"auto", "none", "bubbles", NULL};

enum { ARBITRARY_PLACES = 96, FEWEST_BUBBLES = 30, MOST_BUBBLES = 600, MOST_RAYS = 1 << 19 };

static const double worth_starting_db = 0.4, worth_repeating_db = 0.1;

/* Such a point is a side lobe, or its wavefront is mixed with the other's. */
static bool is_outshone(const GArray *points, guint index, double wavelength_m) {
    const ulm_point *all = ULM_ITEMS(points, ulm_point), *self = all + index;
    for (int way = -1; way <= 1; way += 2)
        for (ptrdiff_t i = (ptrdiff_t)index + way; i >= 0 && i < (ptrdiff_t)points->len; i += way) {
            if (all[i].frame != self->frame ||
                fabs(all[i].position_m[ULM_Z] - self->position_m[ULM_Z]) > 2 * wavelength_m)
                break;
            if (all[i].snr_db > self->snr_db &&
                ulm_distance(all[i].position_m, self->position_m) < 10 * wavelength_m)
                return true;
        }
    return false;
}

static int brightest_first(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_point *)b)->snr_db, ((const ulm_point *)a)->snr_db);
}

static GArray *choose_bubbles(const ulm_acquisition *a, const GArray *points) {
    const size_t most = CLAMP(MOST_RAYS / a->n_elements, FEWEST_BUBBLES, MOST_BUBBLES);
    GArray *bubbles = ULM_ARRAY(ulm_point);
    for (guint i = 0; i < points->len; i++)
        if (!is_outshone(points, i, ulm_wavelength(a)))
            g_array_append_val(bubbles, g_array_index(points, ulm_point, i));
    g_array_sort(bubbles, brightest_first);
    g_array_set_size(bubbles, bubbles->len < FEWEST_BUBBLES ? 0 : (guint)MIN(bubbles->len, most));
    g_array_sort(bubbles, ulm_point_order);
    return bubbles;
}

static void add_arbitrary_places(const ulm_channels *channels, GArray *places) {
    const ulm_grid *grid = &channels->job->grid;
    ulm_random random = {0};
    for (size_t i = 0; i < ARBITRARY_PLACES; i++) {
        ulm_point place = {(int64_t)ulm_share(channels->frames, i, ARBITRARY_PLACES)};
        ULM_EACH_AXIS (k)
            place.position_m[k] = ulm_grid_at(grid, k, ulm_uniform(&random, 0, grid->size[k] - 1));
        g_array_append_val(places, place);
    }
}

/* The first `count` places are bubbles. */
static void judge(const ulm_acquisition *a, GArray *places, guint count, const ulm_heard *heard,
                  ulm_aberration_choice method, ulm_screen *screen, bool *changed) {
    const int apertures = ulm_apertures(a);
    const bool started = ulm_screen_summarize(screen).rms_delay_s > 0;
    g_autofree double *delays_s = g_new0(double, a->n_elements);
    ulm_focus mean = {0};
    for (int i = 0; i < apertures && places->len > count; i++) {
        g_auto(ulm_aperture) aperture = ulm_aperture_new(a, i);
        *changed |= ulm_weigh_channels(&aperture, heard + count * a->n_elements,
                                       places->len - count, screen);
    }
    if (*changed || count == 0) /* bad channels would mislead the fit */
        return;
    g_array_set_size(places, count);
    for (int i = 0; i < apertures; i++) {
        g_auto(ulm_aperture) aperture = ulm_aperture_new(a, i);
        const ulm_focus focus = ulm_fit_wavefronts(&aperture, places, heard, delays_s);
        mean.gain_db += focus.gain_db / apertures;
        mean.sound_speed_m_s += focus.sound_speed_m_s / apertures;
    }
    *changed = mean.gain_db >
               (started || method != ULM_ABERRATION_AUTO ? worth_repeating_db : worth_starting_db);
    screen->sound_speed_m_s = mean.sound_speed_m_s;
    screen->gain_db = (started ? screen->gain_db : 0) + (*changed ? mean.gain_db : 0);
    for (size_t e = 0; e < a->n_elements && *changed; e++)
        screen->elements[e].delay_s += delays_s[e];
}

ulm_status ulm_improve_screen(const ulm_channels *channels, const GArray *points,
                              ulm_aberration_choice method, ulm_screen *screen, bool *changed,
                              ulm_error *err) {
    const ulm_acquisition *a = channels->job->acquisition;
    const ulm_screen_summary so_far = ulm_screen_summarize(screen);
    g_autoptr(GArray) places = choose_bubbles(a, points);
    const guint bubbles = places->len;
    *changed = false;
    if (so_far.weighted == 0 && so_far.rms_delay_s == 0)
        add_arbitrary_places(channels, places);
    if (places->len == 0)
        return ULM_OK;
    g_autofree ulm_heard *heard = g_new(ulm_heard, places->len * a->n_elements);
    ULM_TRY(ulm_listen(channels, places, heard, err));
    judge(a, places, bubbles, heard, method, screen, changed);
    return ULM_OK;
}
