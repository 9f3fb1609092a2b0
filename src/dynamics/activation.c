/* Three things pass for activation and are not. A bolus that decays changes every vessel's count,
 * so each is measured against that of all. Motion that hides some vessels raises the others' share,
 * so a fall of the total with the stimulus is taken back out. And motion that is left uncorrected
 * moves a vessel's bubbles into a twin beside it, so a gain that a neighbour pays for does not
 * count. */
#include "dynamics/activation.h"

#include "dynamics/regression.h"
#include "parallel/world.h"
#include "vessels/passages.h"

enum { LEAST_PASSAGES = 10 };
static const double false_maps = 0.001; /* the chance that any segment is activated in error */

typedef struct {
    const ulm_track_source *source;
    ulm_flux *flux;
    ulm_design design;
    double *exposures;
    GArray *events; /* of uint64_t: the segment, then the bin */
    size_t last_track;
    uint32_t last_segment;
} study;

static size_t bin_of(const study *s, size_t frame) {
    const size_t used = s->source->used_frames;
    return MIN(s->source->frames[frame].used_before, used - 1) * s->design.bins / used;
}

/* The trend is a polynomial too stiff to follow the stimulus. */
static void lay_out_bins(study *s, const double *levels) {
    const ulm_result_frame *frames = s->source->frames;
    int changes = 0;
    for (size_t f = 1; f < s->source->n_frames; f++)
        changes += (levels[f] > 0.5) != (levels[f - 1] > 0.5);
    s->design.bins = MIN((size_t)CLAMP(8.0 * changes, 64, 2048), s->source->used_frames);
    s->design.trends = CLAMP(1 + changes / 2, 2, ULM_MOST_TRENDS);
    s->design.terms = g_malloc0_n(s->design.bins, sizeof *s->design.terms);
    s->flux->bins = g_array_set_size(ULM_ARRAY(ulm_flux_bin), (guint)s->design.bins);
    ulm_flux_bin *bins = ULM_ITEMS(s->flux->bins, ulm_flux_bin);
    const double frame_s = 1 / s->source->frame_rate_hz;
    for (size_t f = 0; f < s->source->n_frames; f++) {
        ulm_flux_bin *bin = &bins[bin_of(s, f)];
        if (!frames[f].used)
            continue;
        bin->seconds += frame_s;
        bin->time_s += (frames[f].time_s - bin->time_s) * frame_s / bin->seconds;
        bin->stimulus += (levels[f] - bin->stimulus) * frame_s / bin->seconds;
    }
    for (size_t b = 0; b < s->design.bins; b++) {
        const double share =
            (bins[b].time_s - bins->time_s) / (bins[s->design.bins - 1].time_s - bins->time_s);
        for (int i = 0; i < s->design.trends; i++)
            s->design.terms[b][i] = cos(i * acos(CLAMP(2 * share - 1, -1, 1))); /* Chebyshev's */
        s->design.terms[b][s->design.trends] = bins[b].stimulus;
    }
}

static void note_passage(void *context, const ulm_passage *passage) {
    study *s = context;
    if (passage->rows->station == passage->rows[passage->count - 1].station ||
        (passage->track == s->last_track && passage->segment == s->last_segment))
        return;
    s->last_track = passage->track;
    s->last_segment = passage->segment;
    const size_t bin = bin_of(s, (size_t)passage->rows[passage->count / 2].row->frame);
    g_array_append_vals(s->events, &(uint64_t){(uint64_t)passage->segment << 32 | bin}, 1);
}

static uint64_t segment_of(const void *event, const void *unused) {
    (void)unused;
    return *(const uint64_t *)event >> 32;
}

/* Leaves each rank the counts of its own segments. */
static void count_events(const study *s) {
    g_autoptr(GArray) mine = ulm_deal_by(s->source->comm, s->events, segment_of, NULL);
    g_array_sort(mine, ulm_order_numbers);
    const uint64_t *all = ULM_ITEMS(mine, uint64_t);
    for (guint first = 0, end = 0; first < mine->len; first = end) {
        while (end < mine->len && all[end] == all[first])
            end++;
        g_array_append_vals(
            s->flux->counts,
            &(ulm_flux_count){(uint32_t)(all[first] >> 32), (uint32_t)all[first], end - first}, 1);
    }
}

/* Over all ranks; of every segment if `segments` is NULL, else of the activated ones. */
static void total_by_bin(const study *s, const ulm_segment *segments, double *totals) {
    for (size_t b = 0; b < s->design.bins; b++)
        totals[b] = 0;
    for (guint i = 0; i < s->flux->counts->len; i++) {
        const ulm_flux_count *c = &g_array_index(s->flux->counts, ulm_flux_count, i);
        totals[c->bin] += !segments || segments[c->segment].activated ? c->passages : 0;
    }
    ulm_sum(s->source->comm, totals, s->design.bins);
}

static void find_exposures(const study *s) {
    ulm_flux_bin *bins = ULM_ITEMS(s->flux->bins, ulm_flux_bin);
    g_autofree double *seconds = g_new0(double, s->design.bins);
    total_by_bin(s, NULL, s->exposures);
    for (size_t b = 0; b < s->design.bins; b++) {
        seconds[b] = bins[b].seconds;
        bins[b].passages = s->exposures[b];
    }
    const double fall = fmax(-ulm_stimulus_effect(&s->design, seconds, s->exposures).log_change, 0);
    for (size_t b = 0; b < s->design.bins; b++)
        s->exposures[b] *= exp(fall * bins[b].stimulus);
}

/* Those of untested segments stay 0. */
static void fit_segments(const study *s, ulm_effect *effects, size_t n_segments) {
    const ulm_flux_count *all = ULM_ITEMS(s->flux->counts, ulm_flux_count);
    for (guint first = 0, end = 0; first < s->flux->counts->len; first = end) {
        g_autofree double *counts = g_new0(double, s->design.bins);
        double passages = 0;
        for (; end < s->flux->counts->len && all[end].segment == all[first].segment; end++)
            passages += counts[all[end].bin] = all[end].passages;
        if (passages >= LEAST_PASSAGES)
            effects[all[first].segment] = ulm_stimulus_effect(&s->design, s->exposures, counts);
    }
    ulm_sum(s->source->comm, (double *)effects, n_segments * sizeof *effects / sizeof(double));
}

/* Along most of its length, a parallel vessel nearby loses bubbles nearly as surely as it gains
 * them. */
static bool is_displaced(const ulm_network *network, const ulm_effect *effects, size_t index) {
    const ulm_segment *segment = &network->segments[index];
    const double reach = 3;
    size_t paid = 0;
    for (const ulm_station *s = network->stations + segment->first;
         s < network->stations + segment->first + segment->count; s++) {
        const ulm_box box =
            ulm_cells_near(&network->near, s->centre, (double[]){reach, reach, reach});
        bool found = false;
        ULM_EACH_FILED (&network->near, box, filed) {
            const ulm_station *other = &network->stations[*filed.item];
            const ulm_effect *e = &effects[other->segment];
            found = found || (e->z_score < -effects[index].z_score / 2 &&
                              ulm_dot(s->tangent, other->tangent) > 0.9 &&
                              ulm_distance(s->centre, other->centre) < reach);
        }
        paid += found;
    }
    return 2 * paid > segment->count;
}

static void judge_segments(const ulm_effect *effects, ulm_network *network) {
    double tested = 0;
    for (size_t i = 0; i < network->n_segments; i++)
        tested += fabs(effects[i].z_score) > 0;
    for (size_t i = 0; i < network->n_segments; i++) {
        ulm_segment *s = &network->segments[i];
        if (!(fabs(effects[i].z_score) > 0))
            continue;
        s->z_score = effects[i].z_score;
        s->correlation = effects[i].correlation;
        s->flux_change = expm1(effects[i].log_change);
        s->activated = tested * erfc(s->z_score / M_SQRT2) / 2 < false_maps;
        if (s->activated && is_displaced(network, effects, i)) {
            s->activated = false;
            s->z_score = s->correlation = s->flux_change = NAN;
        }
    }
}

static int by_segment(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_flux_count *)a)->segment, ((const ulm_flux_count *)b)->segment);
}

ulm_status ulm_find_activation(const ulm_track_source *source, const double *levels,
                               ulm_network *network, ulm_flux *flux, ulm_error *err) {
    g_autoptr(GArray) events = ULM_ARRAY(uint64_t);
    *flux = (ulm_flux){.counts = ULM_ARRAY(ulm_flux_count)};
    study s = {source, flux, .events = events, .last_track = SIZE_MAX};
    lay_out_bins(&s, levels);
    g_autofree void *terms G_GNUC_UNUSED = s.design.terms;
    g_autofree double *by_bin = s.exposures = g_new0(double, s.design.bins);
    g_autofree ulm_effect *effects = g_new0(ulm_effect, network->n_segments + 1);
    ULM_TRY(ulm_each_passage(source, network, note_passage, &s, err));
    count_events(&s);
    find_exposures(&s);
    fit_segments(&s, effects, network->n_segments);
    judge_segments(effects, network);
    total_by_bin(&s, network->segments, by_bin);
    for (guint b = 0; b < flux->bins->len; b++)
        g_array_index(flux->bins, ulm_flux_bin, b).activated_passages = by_bin[b];
    ulm_gather(source->comm, flux->counts);
    g_array_sort(flux->counts, by_segment); /* stable */
    return ULM_OK;
}

void ulm_flux_clear(ulm_flux *flux) {
    g_clear_pointer(&flux->bins, g_array_unref);
    g_clear_pointer(&flux->counts, g_array_unref);
}
