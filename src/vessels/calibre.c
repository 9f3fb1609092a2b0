/* In Poiseuille flow a track at radius r has the speed v = v0 (1 - r^2 / a^2). Regressing r^2 on v
 * gives the vessel's radius a whether or not any track ran near the wall, and errors of position
 * only add a constant. Where speeds show no profile, the tracks' spread gives it. */
#include "vessels/calibre.h"

#include "parallel/world.h"
#include "vessels/passages.h"

enum { STRETCH = 16 }; /* stations that are fitted together */

/* A track's means over a stretch. */
typedef struct {
    uint32_t segment, stretch;
    uint64_t track;
    float rows, speed_m_s, offset[2], squared_offset;
    float share; /* of the stretch that it ran through */
} transit;

typedef struct {
    const ulm_network *network;
    const ulm_pulsation *pulsation;
    GArray *transits;
} collecting;

static size_t count_stretches(const ulm_segment *segment) {
    return MAX(segment->count / STRETCH, 1);
}

static void note_transits(void *context, const ulm_passage *passage) {
    const collecting *c = context;
    const ulm_segment *segment = &c->network->segments[passage->segment];
    const size_t stretches = count_stretches(segment);
    double sums[4] = {0};
    for (size_t first = 0, i = 0; i < passage->count; i++) {
        const ulm_placed_row *r = &passage->rows[i];
        const size_t stretch = (r->station - segment->first) * stretches / segment->count;
        const double factor = c->pulsation ? c->pulsation->factor(c->pulsation->context,
                                                                  passage->segment, r->row->frame)
                                           : 1;
        sums[0] += ulm_length(r->row->velocity_m_s) / factor;
        sums[1] += r->offset[0];
        sums[2] += r->offset[1];
        sums[3] += ulm_square(r->offset[0]) + ulm_square(r->offset[1]);
        if (i + 1 < passage->count &&
            (r[1].station - segment->first) * stretches / segment->count == stretch)
            continue;
        const double rows = (double)(i + 1 - first);
        const double stations = fabs((double)r->station - passage->rows[first].station) + 1;
        const transit t = {passage->segment,
                           (uint32_t)stretch,
                           passage->track,
                           (float)rows,
                           (float)(sums[0] / rows),
                           {(float)(sums[1] / rows), (float)(sums[2] / rows)},
                           (float)(sums[3] / rows),
                           (float)fmin(stations * (double)stretches / (double)segment->count, 1)};
        g_array_append_val(c->transits, t);
        sums[0] = sums[1] = sums[2] = sums[3] = 0;
        first = i + 1;
    }
}

static uint64_t segment_of(const void *item, const void *unused) {
    (void)unused;
    return ((const transit *)item)->segment;
}

static int by_place_and_speed(const void *left, const void *right) {
    const transit *a = left, *b = right;
    if (a->segment != b->segment)
        return ULM_ORDER(a->segment, b->segment);
    if (a->stretch != b->stretch)
        return ULM_ORDER(a->stretch, b->stretch);
    return a->speed_m_s != b->speed_m_s ? ULM_ORDER(a->speed_m_s, b->speed_m_s)
                                        : ULM_ORDER(a->track, b->track);
}

enum { U, V, SPEED, SQUARE, TERMS };

/* What one stretch says, or a segment's stretches together. Each is a sum over the tracks. */
typedef struct {
    double tracks, freedom;
    double speed_m_s, top_speed_m_s;
    double speed_scatter; /* relative to the mean speed */
    double spread;        /* squared, about the tracks' centre */
    double noise;         /* the same about each track's own mean */
    double vv, vr,
        rr; /* of speed over the top one and r^2, less what a shift of the axis explains */
} profile;

/* Weighted by how far each track ran. The products are about the means. */
static double moments_of(const transit *t, size_t count, double means[TERMS],
                         double products[TERMS][TERMS]) {
    double weight = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++) {
            const double x[TERMS] = {t[i].offset[0], t[i].offset[1], t[i].speed_m_s,
                                     t[i].squared_offset};
            weight += pass == 0 ? t[i].share : 0;
            for (int a = 0; a < TERMS; a++) {
                means[a] += pass == 0 ? (x[a] - means[a]) * t[i].share / weight : 0;
                for (int b = 0; b < TERMS && pass == 1; b++)
                    products[a][b] += t[i].share * (x[a] - means[a]) * (x[b] - means[b]);
            }
        }
    return weight;
}

/* Bubbles pass in proportion to their speed, so a share q of them are slower than sqrt(q) v0. */
static double top_speed(const transit *sorted, size_t count, double tracks) {
    double passed = 0;
    for (size_t i = 0;; i++) {
        passed += sorted[i].share;
        if (passed >= 0.95 * tracks || i + 1 == count)
            return sorted[i].speed_m_s /
                   sqrt(passed / tracks * (double)count / ((double)count + 1));
    }
}

static void add_stretch(const transit *t, size_t count, profile *p) {
    double means[TERMS] = {0}, products[TERMS][TERMS] = {0};
    const double tracks = moments_of(t, count, means, products);
    const double top = top_speed(t, count, tracks) + 1e-12,
                 unbiased = count > 1 ? (double)count / (double)(count - 1) : 0;
    p->tracks += tracks;
    p->speed_m_s += tracks * means[SPEED];
    p->top_speed_m_s += tracks * top;
    p->speed_scatter += unbiased * products[SPEED][SPEED] / (ulm_square(means[SPEED]) + 1e-24);
    p->spread += unbiased * (products[U][U] + products[V][V]);
    p->noise += tracks * (means[SQUARE] - ulm_square(means[U]) - ulm_square(means[V])) -
                products[U][U] - products[V][V];
    if (count < 5)
        return;
    for (int shift = U; shift <= V; shift++)
        for (int a = shift + 1; a < TERMS; a++)
            for (int b = shift + 1; b < TERMS; b++)
                products[a][b] -= products[a][shift] * products[shift][b] /
                                  (products[shift][shift] + 1e-6 * tracks);
    p->freedom = fmax(p->freedom, fmin((double)count, 2 * tracks) - 4);
    p->vv += products[SPEED][SPEED] / (top * top);
    p->vr += products[SPEED][SQUARE] / top;
    p->rr += products[SQUARE][SQUARE];
}

enum { DIAMETER, MEAN_SPEED, PEAK_SPEED, BUBBLE_SPEED, TRACKS, FIGURES };

static void conclude(const profile *p, double stretches, bool planar, double figures[FIGURES]) {
    /* A plane shows half of r^2. */
    const double whole = planar ? 2 : 1, spread = whole * p->spread / p->tracks;
    const double speed_m_s = p->speed_m_s / p->tracks, top_m_s = p->top_speed_m_s / p->tracks;
    const double explained = p->vr < 0 ? p->vr * p->vr / (p->vv * p->rr) : 0;
    const bool parabolic = explained * p->freedom > 9 * (1 - explained);
    /* From 0 for plug flow to 1 for Poiseuille's, in which speeds scatter by a third. */
    const double fall = fmin(sqrt(p->speed_scatter / p->tracks) / 0.3, 1);
    const double squared_radius =
        parabolic ? CLAMP(-whole * p->vr / p->vv, 1.5 * spread, 8 * spread) : spread * (2 + fall);
    figures[TRACKS] = p->tracks / stretches;
    figures[DIAMETER] = figures[TRACKS] >= 2.5 ? 2 * sqrt(squared_radius) : NAN;
    figures[PEAK_SPEED] = parabolic ? top_m_s : speed_m_s * (1 + fall / 2);
    figures[MEAN_SPEED] = parabolic ? top_m_s / 2 : speed_m_s * (1 - fall / 4);
}

/* Returns the transits that it used: those of the first one's segment. */
static size_t measure_segment(const transit *t, size_t available, const ulm_segment *segment,
                              bool planar, double figures[FIGURES]) {
    profile p = {0};
    double rows = 0, speeds = 0;
    size_t end = 0;
    for (size_t first = 0; end < available && t[end].segment == t->segment; first = end) {
        for (;
             end < available && t[end].segment == t->segment && t[end].stretch == t[first].stretch;
             end++) {
            rows += t[end].rows;
            speeds += t[end].rows * t[end].speed_m_s;
        }
        add_stretch(t + first, end - first, &p);
    }
    conclude(&p, (double)count_stretches(segment), planar, figures);
    figures[BUBBLE_SPEED] = speeds / rows;
    return end;
}

ulm_status ulm_measure_calibres(const ulm_track_source *source, const ulm_pulsation *pulsation,
                                ulm_network *network, ulm_error *err) {
    g_autoptr(GArray) transits = ULM_ARRAY(transit);
    ULM_TRY(ulm_each_passage(source, network, note_transits,
                             &(collecting){network, pulsation, transits}, err));
    g_autoptr(GArray) mine = ulm_deal_by(source->comm, transits, segment_of, NULL);
    g_array_sort(mine, by_place_and_speed);
    const transit *all = ULM_ITEMS(mine, transit);
    g_autofree double(*figures)[FIGURES] = g_malloc0_n(network->n_segments + 1, sizeof *figures);
    for (size_t i = 0; i < mine->len;)
        i += measure_segment(all + i, mine->len - i, &network->segments[all[i].segment],
                             ulm_is_planar(&source->map_grid), figures[all[i].segment]);
    ulm_sum(source->comm, (double *)figures, network->n_segments * FIGURES);
    for (size_t i = 0; i < network->n_segments; i++) {
        ulm_segment *s = &network->segments[i];
        s->tracks = figures[i][TRACKS];
        if (s->tracks == 0)
            continue;
        s->diameter_m = figures[i][DIAMETER] * network->wavelength_m;
        s->mean_speed_m_s = figures[i][MEAN_SPEED];
        s->peak_speed_m_s = figures[i][PEAK_SPEED];
        s->bubble_speed_m_s = figures[i][BUBBLE_SPEED];
        s->flow_m3_s = M_PI / 4 * ulm_square(s->diameter_m) * s->mean_speed_m_s;
    }
    return ULM_OK;
}
