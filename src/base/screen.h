/* What lies between each element and the tissue, and the state of its channel. */
#pragma once
#include "base/sheet.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

typedef struct {
    double delay_s; /* one way */
    double weight;  /* 0 mutes it */
} ulm_screen_entry;

/** All doubles after its sheet, so that they travel and are stored as one array. */
typedef struct {
    size_t count;
    /* If there is one, it is undone in place of the elements' delays, which are then those of their
     * rays to the middle of the grid. */
    ulm_delay_sheet sheet;
    double gain_db;         /* of the bubbles' echoes, by the delays; NaN if it was not measured */
    double sound_speed_m_s; /* that their wavefronts suggest; likewise */
    ulm_screen_entry elements[];
} ulm_screen;

/** The doubles from `gain_db` on. */
static inline double *ulm_screen_data(ulm_screen *screen) {
    return (double *)(void *)((char *)screen + offsetof(ulm_screen, gain_db));
}

static inline size_t ulm_screen_numbers(const ulm_screen *screen) {
    return 2 + 2 * screen->count;
}

/** One that changes nothing. Released with g_free(). */
static inline ulm_screen *ulm_screen_new(size_t count) {
    ulm_screen *screen = g_malloc(sizeof *screen + count * sizeof(ulm_screen_entry));
    *screen = (ulm_screen){count, .gain_db = NAN, .sound_speed_m_s = NAN};
    for (size_t e = 0; e < count; e++)
        screen->elements[e] = (ulm_screen_entry){0, 1};
    return screen;
}

static inline ulm_screen *ulm_screen_copy(const ulm_screen *screen) {
    return g_memdup2(screen, sizeof *screen + screen->count * sizeof(ulm_screen_entry));
}

static inline bool ulm_screens_act_alike(const ulm_screen *a, const ulm_screen *b) {
    for (size_t e = 0; e < a->count; e++)
        if (a->elements[e].delay_s != b->elements[e].delay_s ||
            a->elements[e].weight != b->elements[e].weight)
            return false;
    for (size_t i = 0; i < ulm_sheet_nodes(&a->sheet); i++)
        if (a->sheet.delays_s[i] != b->sheet.delays_s[i])
            return false;
    return a->sheet.depth_m == b->sheet.depth_m && a->sheet.step_m == b->sheet.step_m;
}

static inline bool ulm_has_sheet(const ulm_screen *screen) {
    return screen->sheet.step_m > 0;
}

typedef struct {
    double rms_delay_s;
    size_t muted, weighted; /* the second includes the first */
} ulm_screen_summary;

static inline ulm_screen_summary ulm_screen_summarize(const ulm_screen *screen) {
    ulm_screen_summary s = {0};
    for (const ulm_screen_entry *e = screen->elements; e < screen->elements + screen->count; e++) {
        s.rms_delay_s += e->delay_s * e->delay_s / (double)screen->count;
        s.muted += e->weight == 0;
        s.weighted += e->weight != 1;
    }
    s.rms_delay_s = sqrt(s.rms_delay_s);
    return s;
}
