#include "aberration/aberration.h"

#include "aberration/focus.h"
#include "aberration/health.h"
#include "base/random.h"

const char *const ulm_aberration_choices[] = {"auto", "none", "bubbles", NULL};

enum { ARBITRARY_PLACES = 96, MOST_BUBBLES = 600, MOST_RAYS = 1 << 19, SEARCHED_RAYS = 1 << 15 };

static const double worth_starting_db = 0.4, worth_repeating_db = 0.1, still_mending_db = 1;
static const double worth_a_sheet_db = 0.1; /* over what the elements' delays gain */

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

static int by_path(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_point *)a)->path, ((const ulm_point *)b)->path);
}

/* Reorders points that are brightest first: the brightest of each column of the volume, then the
 * second of each... */
static void spread_out(GArray *bubbles, double wavelength_m) {
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (ulm_point *p = ULM_ITEMS(bubbles, ulm_point);
         p < ULM_ITEMS(bubbles, ulm_point) + bubbles->len; p++) {
        gpointer column = GINT_TO_POINTER(lround(p->position_m[ULM_X] / wavelength_m / 2) * 4096 +
                                          lround(p->position_m[ULM_Y] / wavelength_m / 2));
        p->path = GPOINTER_TO_INT(g_hash_table_lookup(counts, column)) + 1;
        g_hash_table_insert(counts, column, GINT_TO_POINTER(p->path));
    }
    g_array_sort(bubbles, by_path);
}

GArray *ulm_choose_bubbles(const ulm_acquisition *a, const GArray *points, bool everywhere) {
    const size_t most = CLAMP(MOST_RAYS / a->n_elements, ULM_FEWEST_BUBBLES, MOST_BUBBLES);
    GArray *bubbles = ULM_ARRAY(ulm_point);
    for (guint i = 0; i < points->len; i++)
        if (!is_outshone(points, i, ulm_wavelength(a)))
            g_array_append_val(bubbles, g_array_index(points, ulm_point, i));
    g_array_sort(bubbles, brightest_first);
    if (everywhere)
        spread_out(bubbles, ulm_wavelength(a));
    g_array_set_size(bubbles, (guint)MIN(bubbles->len, most));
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

ulm_echoes ulm_echoes_new(void) {
    return (ulm_echoes){ULM_ARRAY(ulm_point), ULM_ARRAY(ulm_heard), ULM_ARRAY(ulm_heard)};
}

void ulm_echoes_clear(ulm_echoes *echoes) {
    g_array_unref(echoes->bubbles);
    g_array_unref(echoes->heard);
    g_array_unref(echoes->elsewhere);
}

ulm_status ulm_hear_bubbles(const ulm_channels *channels, const GArray *bubbles,
                            const ulm_screen *screen, ulm_echoes *echoes, ulm_error *err) {
    const guint n = (guint)screen->count;
    const ulm_screen_summary so_far = ulm_screen_summarize(screen);
    g_autoptr(GArray) places =
        g_array_append_vals(ULM_ARRAY(ulm_point), bubbles->data, bubbles->len);
    if (so_far.weighted == 0 && so_far.rms_delay_s == 0 && echoes->elsewhere->len == 0)
        add_arbitrary_places(channels, places);
    if (places->len == 0)
        return ULM_OK;
    g_autofree ulm_heard *heard = g_new(ulm_heard, (size_t)places->len * n);
    ULM_TRY(ulm_listen(channels, &screen->sheet, places, heard, err));
    g_array_append_vals(echoes->bubbles, bubbles->data, bubbles->len);
    g_array_append_vals(echoes->heard, heard, bubbles->len * n);
    g_array_append_vals(echoes->elsewhere, heard + (size_t)bubbles->len * n,
                        (places->len - bubbles->len) * n);
    return ULM_OK;
}

typedef struct {
    const ulm_beamform_job *job;
    int n_apertures;
    ulm_aperture apertures[2];
    ulm_wavefronts wavefronts;
} judge;

/* Changes the delays of one copy of the screen, and the weights of another. */
static ulm_focus try_elements(const judge *j, ulm_screen *delayed, ulm_screen *weighted) {
    g_autofree ulm_screen_entry *changes = g_new0(ulm_screen_entry, delayed->count);
    ulm_focus mean = {0};
    double most = 0;
    for (int i = 0; i < j->n_apertures; i++) {
        const ulm_focus focus = ulm_fit_elements(&j->apertures[i], &j->wavefronts, changes);
        mean.gain_db += focus.gain_db / j->n_apertures;
        mean.weights_gain_db += focus.weights_gain_db / j->n_apertures;
        mean.sound_speed_m_s += focus.sound_speed_m_s / j->n_apertures;
    }
    for (size_t e = 0; e < delayed->count; e++) {
        delayed->elements[e].delay_s += changes[e].delay_s;
        most = fmax(most, weighted->elements[e].weight *= changes[e].weight);
    }
    for (size_t e = 0; e < delayed->count && most > 0; e++)
        weighted->elements[e].weight /= most;
    return mean;
}

/* The best of a few depths above the bubbles, or around that of the sheet so far, by some of the
 * bubbles. NaN if none gains anything. */
static double sheet_depth_m(const judge *j, ulm_delay_sheet *scratch) {
    const ulm_wavefronts *all = &j->wavefronts;
    const size_t n = all->screen->count;
    const size_t count =
        MIN(all->bubbles->len, MAX(SEARCHED_RAYS / n, 2 * (size_t)ULM_FEWEST_BUBBLES));
    g_auto(ulm_echoes) few = ulm_echoes_new();
    double room_m = INFINITY, best_m = NAN, best_db = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t b = ulm_share(all->bubbles->len, i, count);
        g_array_append_val(few.bubbles, g_array_index(all->bubbles, ulm_point, b));
        g_array_append_vals(few.heard, all->heard + b * n, (guint)n);
        room_m = fmin(room_m, g_array_index(all->bubbles, ulm_point, b).position_m[ULM_Z]);
    }
    const ulm_wavefronts from = {few.bubbles, ULM_ITEMS(few.heard, ulm_heard), all->screen};
    const bool again = ulm_has_sheet(all->screen);
    for (int i = 0; i < (again ? 3 : 4); i++) {
        const double depth_m =
            again ? all->screen->sheet.depth_m + (i - 1) * room_m / 12 : i * room_m / 4;
        /* On the probe, a sheet only does more than the elements' delays if they are lines. */
        if (depth_m < 0 || (depth_m == 0 && j->n_apertures == 1))
            continue;
        ulm_sheet_lay_out(j->job->acquisition, &j->job->grid, depth_m, scratch);
        const double gain_db = ulm_fit_sheet(j->apertures, &from, scratch).gain_db;
        best_m = gain_db > best_db ? depth_m : best_m;
        best_db = fmax(best_db, gain_db);
    }
    return best_m;
}

static ulm_focus try_sheet(const judge *j, double depth_m, ulm_screen *tried) {
    const ulm_acquisition *a = j->job->acquisition;
    double middle_m[3], way_m[3];
    if (isnan(depth_m))
        return (ulm_focus){0};
    ulm_sheet_lay_out(a, &j->job->grid, depth_m, &tried->sheet);
    const ulm_focus focus = ulm_fit_sheet(j->apertures, &j->wavefronts, &tried->sheet);
    ULM_EACH_AXIS (k)
        middle_m[k] = ulm_grid_at(&j->job->grid, k, (j->job->grid.size[k] - 1) / 2.0);
    for (size_t e = 0; e < tried->count; e++) {
        ulm_way_from(a, e, middle_m, way_m);
        tried->elements[e].delay_s = ulm_sheet_delay(&tried->sheet, middle_m, way_m);
    }
    return focus;
}

static bool adopt(ulm_screen *screen, const ulm_screen *tried, double gain_db, double least_db) {
    if (!(gain_db > least_db))
        return false;
    screen->sheet = tried->sheet;
    memcpy(screen->elements, tried->elements, screen->count * sizeof *screen->elements);
    screen->gain_db += gain_db;
    return true;
}

/* One change a round: a sheet, or else the elements' delays, or else their weights. */
static bool improve(const judge *j, ulm_aberration_choice method, ulm_screen *screen) {
    const ulm_screen_summary so_far = ulm_screen_summarize(screen);
    const bool started = so_far.rms_delay_s > 0, automatic = method == ULM_ABERRATION_AUTO;
    const bool has_sheet = ulm_has_sheet(screen);
    g_autofree ulm_screen *delayed = ulm_screen_copy(screen), *weighted = ulm_screen_copy(screen),
                          *regional = ulm_screen_copy(screen);
    const ulm_focus focus = has_sheet ? (ulm_focus){0} : try_elements(j, delayed, weighted);
    screen->gain_db = isnan(screen->gain_db) ? 0 : screen->gain_db;
    screen->sound_speed_m_s = has_sheet ? screen->sound_speed_m_s : focus.sound_speed_m_s;
    /* A clear path is spared the search for a depth, but lines may hide a screen along themselves.
     */
    const bool looks_clear = !started && focus.gain_db <= 0;
    if (automatic && (!looks_clear || j->n_apertures > 1) && focus.gain_db < still_mending_db) {
        const ulm_focus by_region =
            try_sheet(j, looks_clear ? 0 : sheet_depth_m(j, &regional->sheet), regional);
        if (adopt(screen, regional, by_region.gain_db,
                  has_sheet ? worth_repeating_db : focus.gain_db + worth_a_sheet_db)) {
            screen->sound_speed_m_s = by_region.sound_speed_m_s;
            return true;
        }
    }
    const bool was_weighted = 2 * so_far.weighted > screen->count;
    return adopt(screen, delayed, focus.gain_db,
                 started || !automatic ? worth_repeating_db : worth_starting_db) ||
           (!was_weighted && adopt(screen, weighted, focus.weights_gain_db, worth_starting_db));
}

bool ulm_improve_screen(const ulm_beamform_job *job, const ulm_echoes *echoes,
                        ulm_aberration_choice method, ulm_screen *screen) {
    judge j = {job, ulm_apertures(job->acquisition),
               .wavefronts = {echoes->bubbles, ULM_ITEMS(echoes->heard, ulm_heard), screen}};
    bool changed = false;
    for (int i = 0; i < j.n_apertures; i++) {
        j.apertures[i] = ulm_aperture_new(job->acquisition, i);
        changed |= ulm_weigh_channels(&j.apertures[i], ULM_ITEMS(echoes->elsewhere, ulm_heard),
                                      echoes->elsewhere->len / screen->count, screen);
    }
    if (!changed && echoes->bubbles->len >= ULM_FEWEST_BUBBLES) /* bad channels would mislead it */
        changed = improve(&j, method, screen);
    for (int i = 0; i < j.n_apertures; i++)
        ulm_aperture_clear(&j.apertures[i]);
    return changed;
}
