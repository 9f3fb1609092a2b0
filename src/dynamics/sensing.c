#include "dynamics/sensing.h"

#include "base/buckets.h"
#include "parallel/world.h"

const char *const ulm_track_class_names[ULM_TRACK_CLASSES] = {"vessel", "capillary", "glomerulus"};

typedef struct {
    const ulm_track_source *source;
    const ulm_sensing_options *options;
    GArray *recent, *all;
} sensing;

/* In strides, so that the jitter of a bubble that stands still adds none. */
static double path_length(const ulm_track_row *rows, size_t count, double stride_m) {
    const double *last = rows->position_m;
    double length_m = 0;
    for (size_t i = 1; i < count; i++) {
        const double gone_m = ulm_distance(rows[i].position_m, last);
        length_m += gone_m >= stride_m || i + 1 == count ? gone_m : 0;
        last = gone_m >= stride_m ? rows[i].position_m : last;
    }
    return length_m;
}

/* The longest run of rows that keep within `width_m` of the first, as that moves along. */
static ulm_track longest_stay(const ulm_track *track, double width_m) {
    ulm_track stay = {track->rows, 1};
    for (size_t first = 0, end = 1; end < track->count; first++) {
        while (end < track->count &&
               ulm_distance(track->rows[end].position_m, track->rows[first].position_m) < width_m)
            end++;
        stay = end - first > stay.count ? (ulm_track){track->rows + first, end - first} : stay;
    }
    return stay;
}

static double seconds_of(const sensing *s, const ulm_track *track) {
    return (double)(track->rows[track->count - 1].frame - track->rows->frame) /
           s->source->frame_rate_hz;
}

static void sense_track(void *context, const ulm_track *track) {
    const sensing *s = context;
    const ulm_sensing_options *o = s->options;
    const double stride_m = s->source->wavelength_m / 8;
    const ulm_track stay = longest_stay(track, o->glomerulus_m);
    const double length_m = path_length(track->rows, track->count, stride_m);
    ulm_sensed_track t = {track->rows->track,
                          ULM_VESSEL,
                          (float)seconds_of(s, track),
                          (float)length_m,
                          (float)(length_m / seconds_of(s, track)),
                          (float)seconds_of(s, &stay),
                          (float)(path_length(stay.rows, stay.count, stride_m) / o->glomerulus_m)};
    ULM_EACH_AXIS (k) {
        double sum = 0;
        for (size_t i = 0; i < stay.count; i++)
            sum += stay.rows[i].position_m[k];
        t.position_m[k] = (float)(sum / (double)stay.count);
    }
    if (t.dwell_s >= o->dwell_s && t.winding >= o->winding)
        t.class = ULM_GLOMERULUS;
    else if (t.speed_m_s < o->capillary_speed_m_s)
        t.class = ULM_CAPILLARY;
    g_array_append_val(s->recent, t);
}

static void collect(void *context) {
    const sensing *s = context;
    ulm_gather(s->source->comm, s->recent);
    g_array_append_vals(s->all, s->recent->data, s->recent->len);
    g_array_set_size(s->recent, 0);
}

static double place_of(const void *tracks, size_t i, double centre[3]) {
    ULM_EACH_AXIS (k)
        centre[k] = ((const ulm_sensed_track *)tracks)[i].position_m[k];
    return 0;
}

/* Each winding track that no glomerulus has yet starts one, with all within a width of it. */
static void find_glomeruli(const GArray *tracks, double width_m, GArray *glomeruli) {
    g_autoptr(GArray) winding = ULM_ARRAY(ulm_sensed_track);
    for (guint i = 0; i < tracks->len; i++)
        if (g_array_index(tracks, ulm_sensed_track, i).class == ULM_GLOMERULUS)
            g_array_append_val(winding, g_array_index(tracks, ulm_sensed_track, i));
    ulm_sensed_track *all = ULM_ITEMS(winding, ulm_sensed_track);
    g_auto(ulm_buckets) near = ulm_buckets_new(winding->len, place_of, all, width_m);
    g_autofree bool *taken = g_new0(bool, winding->len + 1);
    for (guint i = 0; i < winding->len; i++) {
        double seed_m[3], at_m[3];
        ulm_glomerulus g = {0};
        place_of(all, i, seed_m);
        const ulm_box box =
            taken[i] ? (ulm_box){0}
                     : ulm_cells_near(&near, seed_m, (double[]){width_m, width_m, width_m});
        ULM_EACH_FILED (&near, box, filed) {
            place_of(all, *filed.item, at_m);
            if (taken[*filed.item] || ulm_distance(at_m, seed_m) > width_m)
                continue;
            taken[*filed.item] = true;
            g.tracks++;
            g.dwell_s += (all[*filed.item].dwell_s - g.dwell_s) / g.tracks;
            ULM_EACH_AXIS (k)
                g.position_m[k] += (at_m[k] - g.position_m[k]) / g.tracks;
        }
        if (g.tracks > 0)
            g_array_append_val(glomeruli, g);
    }
}

ulm_status ulm_sense_tracks(const ulm_track_source *source, const ulm_sensing_options *options,
                            GArray *tracks, GArray *glomeruli, ulm_error *err) {
    g_autoptr(GArray) recent = ULM_ARRAY(ulm_sensed_track);
    ULM_TRY(ulm_each_track(source, sense_track, collect,
                           &(sensing){source, options, recent, tracks}, err));
    find_glomeruli(tracks, options->glomerulus_m, glomeruli);
    return ULM_OK;
}
