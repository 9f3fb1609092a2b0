/* What lies between each element and the tissue, and the state of its channel. */
#pragma once
#include <glib.h>
#include <math.h>
#include <stdbool.h>

typedef struct {
    double delay_s; /* one way */
    double weight;  /* 0 mutes it */
} ulm_screen_entry;

/** All doubles after its count, so that it travels and is stored as one array. */
typedef struct {
    size_t count;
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
    *screen = (ulm_screen){count, NAN, NAN};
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
    return true;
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
