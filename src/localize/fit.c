/* Explains a frame as a sum of bubbles: adds one at each peak of what is still unexplained, fits it
 * together with its neighbours, and drops those that turn out not to be needed. */
#include "base/points.h"
#include "localize/group.h"

enum { MOST_ROUNDS = 3 };

typedef struct {
    ulm_echo best;
    ulm_echo drawn; /* as subtracted from the volume, which small corrections do not repay */
    bool gone;
} bubble;

/* Some bubbles, and where they stand in the frame's list. */
typedef struct {
    ulm_group best, drawn;
    guint members[ULM_LARGEST_GROUP];
    double separations[ULM_LARGEST_GROUP];
} neighbourhood;

static bubble *bubble_at(GArray *bubbles, guint index) {
    return &g_array_index(bubbles, bubble, index);
}

/* The nearest first. */
static neighbourhood find_neighbours(const ulm_frame *frame, GArray *bubbles, const double at[3],
                                     int most) {
    neighbourhood near;
    int count = 0;
    for (guint i = 0; i < bubbles->len; i++) {
        const bubble *b = bubble_at(bubbles, i);
        const double apart = ulm_separation(&frame->calibration->optics, at, b->best.spot.at);
        if (b->gone || apart > ULM_NEIGHBOURLY ||
            (count == most && apart >= near.separations[most - 1]))
            continue;
        int place = count < most ? count++ : most - 1;
        for (; place > 0 && near.separations[place - 1] > apart; place--) {
            near.members[place] = near.members[place - 1];
            near.separations[place] = near.separations[place - 1];
        }
        near.members[place] = i;
        near.separations[place] = apart;
    }
    near.best.count = near.drawn.count = count;
    for (int i = 0; i < count; i++) {
        near.best.echoes[i] = bubble_at(bubbles, near.members[i])->best;
        near.drawn.echoes[i] = bubble_at(bubbles, near.members[i])->drawn;
    }
    return near;
}

/* How much a bubble at `at` must lower the cost. No PSF is exact, so near a bright one it is more.
 */
static double price(const ulm_frame *frame, GArray *bubbles, const double at[3],
                    const bubble *self) {
    double stray = 0;
    for (guint i = 0; i < bubbles->len; i++) {
        const bubble *b = bubble_at(bubbles, i);
        const double apart = ulm_separation(&frame->calibration->optics, at, b->best.spot.at);
        const double power = ulm_stray_power(frame, ulm_power(b->best.spot.amplitude), apart);
        if (!b->gone && b != self)
            stray = MAX(stray, power);
    }
    return ulm_threshold_at(frame, at) + stray;
}

static void draw(const ulm_frame *frame, const ulm_echo *echo, float sign) {
    if (echo->spot.amplitude != 0)
        ulm_psf_draw(&frame->calibration->psf, echo->psf, echo->spot.at,
                     sign * echo->spot.amplitude, frame->unnoticed, &frame->sites->canvas,
                     frame->volume);
}

static void update(const ulm_frame *frame, bubble *b, const ulm_echo *best) {
    const ulm_spot *old = &b->drawn.spot;
    const double change = ulm_power(best->spot.amplitude - old->amplitude) +
                          ulm_power(best->spot.amplitude) *
                              ulm_separation(&frame->calibration->optics, best->spot.at, old->at);
    b->best = *best;
    if (change < 2) /* lost in the noise */
        return;
    draw(frame, &b->drawn, 1);
    draw(frame, best, -1);
    b->drawn = *best;
}

static bool try_adding(const ulm_frame *frame, GArray *bubbles, const ulm_peak *peak) {
    const int *v = peak->voxel;
    ulm_echo added = {{.at = {v[0], v[1], v[2]}}, NULL};
    added.spot.amplitude = frame->volume[ulm_canvas_index(&frame->sites->canvas, v[0], v[1], v[2])];
    if (ulm_power(added.spot.amplitude) < ULM_SEED_SHARE * frame->threshold)
        return false; /* it was a side lobe of one added since */
    const double least_gain = price(frame, bubbles, added.spot.at, NULL);
    if (ulm_power(added.spot.amplitude) < 0.3 * least_gain)
        return false; /* moving the neighbours never gains that much more */
    added.psf = ulm_psf_at(&frame->calibration->psf, added.spot.at);
    neighbourhood near = find_neighbours(frame, bubbles, added.spot.at, ULM_LARGEST_GROUP - 1);
    const double cost_without = ulm_group_fit(frame, &near.drawn, &near.best);
    ulm_group with = near.best;
    with.echoes[with.count++] = added;
    const bool worthwhile = cost_without - ulm_group_fit(frame, &near.drawn, &with) > least_gain;
    if (worthwhile) {
        near.members[near.best.count] = bubbles->len;
        g_array_set_size(bubbles, bubbles->len + 1);
        near.best = with;
    }
    for (int i = 0; i < near.best.count; i++)
        update(frame, bubble_at(bubbles, near.members[i]), &near.best.echoes[i]);
    return worthwhile;
}

/* About how much the cost would rise without a bubble, if only its neighbours' amplitudes made up
 * for it: an upper bound that spares most of them the real test. */
static bool surely_needed(const neighbourhood *near, double least_gain) {
    const double overlap = near->best.count > 1 ? exp(-0.25 * near->separations[1]) : 0;
    return ulm_power(near->best.echoes[0].spot.amplitude) * ulm_square(1 - overlap) >
           2 * least_gain;
}

/* Bubbles added later have changed what is left for this one to explain. */
static void refit(const ulm_frame *frame, GArray *bubbles, guint index) {
    neighbourhood near =
        find_neighbours(frame, bubbles, bubble_at(bubbles, index)->best.spot.at, ULM_LARGEST_GROUP);
    if (near.best.count == 0)
        return;
    bubble *self = bubble_at(bubbles, near.members[0]);
    const double cost = ulm_group_fit(frame, &near.drawn, &near.best);
    const double least_gain = price(frame, bubbles, self->best.spot.at, self);
    if (!surely_needed(&near, least_gain)) {
        ulm_group without = {.count = near.best.count - 1};
        for (int i = 0; i < without.count; i++)
            without.echoes[i] = near.best.echoes[i + 1];
        self->gone = ulm_group_fit(frame, &near.drawn, &without) - cost < least_gain;
        for (int i = 0; self->gone && i < without.count; i++)
            near.best.echoes[i + 1] = without.echoes[i];
    }
    if (self->gone)
        draw(frame, &self->drawn, 1);
    for (int i = self->gone; i < near.best.count; i++)
        update(frame, bubble_at(bubbles, near.members[i]), &near.best.echoes[i]);
}

static void locate(const ulm_frame *frame, bool thorough, GArray *spots) {
    g_autoptr(GArray) bubbles = ULM_ARRAY(bubble), peaks = ULM_ARRAY(ulm_peak);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool grown = false;
        ulm_sites_peaks(frame->sites, frame->volume, ULM_SEED_SHARE * frame->threshold, peaks);
        for (guint i = 0; i < peaks->len; i++)
            grown |= try_adding(frame, bubbles, &g_array_index(peaks, ulm_peak, i));
        if (!grown || !thorough)
            break;
        for (guint i = bubbles->len; i-- > 0;) /* the doubtful ones came last */
            if (!bubble_at(bubbles, i)->gone)
                refit(frame, bubbles, i);
    }
    for (guint i = 0; i < bubbles->len; i++)
        if (!bubble_at(bubbles, i)->gone)
            g_array_append_val(spots, bubble_at(bubbles, i)->best.spot);
}

void ulm_locate_by_fit(const ulm_frame *frame, GArray *spots) {
    locate(frame, true, spots);
}

void ulm_locate_by_quick_fit(const ulm_frame *frame, GArray *spots) {
    locate(frame, false, spots);
}
