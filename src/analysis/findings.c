#include "analysis/findings.h"

#include "base/json.h"
#include "dynamics/sensing.h"

void ulm_findings_clear(ulm_findings *f) {
    ulm_atlas_clear(&f->atlas);
    ulm_network_clear(&f->network);
    ulm_cardiac_phases_clear(&f->heartbeat);
    ulm_pulses_clear(&f->pulses);
    ulm_flux_clear(&f->flux);
    g_clear_pointer(&f->sensed, g_array_unref);
    g_clear_pointer(&f->glomeruli, g_array_unref);
    g_clear_pointer(&f->json, json_decref);
}

int ulm_region_of(const ulm_findings *f, size_t station) {
    double position_m[3];
    ULM_EACH_AXIS (k)
        position_m[k] = f->network.stations[station].centre[k] * f->network.wavelength_m;
    return f->atlas.n_regions > 0 ? ulm_atlas_region_at(&f->atlas, position_m) : -1;
}

typedef struct {
    double length_m, lumen_m3;
    double seen_m[3]; /* the length with more than two tracks, with one, and with two */
    GArray *segments; /* of size_t: those whose middle lies here */
} tally;

/* Chao's estimate, as of the species that a survey missed: the fewer vessels were seen twice for
 * each that was seen once, the more were not seen. The wavelength tempers it for a small map. */
static double unseen_length(const tally *t, double wavelength_m) {
    return ulm_square(t->seen_m[1]) / (2 * (t->seen_m[2] + 4 * wavelength_m) + t->seen_m[1] / 5);
}

static double median_of(const ulm_network *network, const tally *t, size_t offset) {
    g_autofree double *values = g_new(double, t->segments->len + 1);
    size_t count = 0;
    for (guint i = 0; i < t->segments->len; i++) {
        const char *segment =
            (const char *)&network->segments[g_array_index(t->segments, size_t, i)];
        values[count] = *(const double *)(segment + offset);
        count += isfinite(values[count]) ? 1 : 0;
    }
    return ulm_quantile(values, count, 0.5);
}

static void describe_tally(const ulm_findings *f, const tally *t, double volume_m3, json_t *into) {
    const ulm_network *network = &f->network;
    const ulm_grid *grid = &f->source->map_grid;
    const double estimated_m = t->length_m + unseen_length(t, network->wavelength_m);
    ulm_json_put(into, "segments", t->segments->len);
    ulm_json_put(into, "length_mm", t->length_m * 1e3);
    ulm_json_put(into, "estimated_length_mm", estimated_m * 1e3);
    if (ulm_is_planar(grid)) {
        const double area_m2 = volume_m3 / grid->step_m[grid->size[0] == 1   ? 0
                                                        : grid->size[1] == 1 ? 1
                                                                             : 2];
        ulm_json_put(into, "area_mm2", area_m2 * 1e6);
        ulm_json_put(into, "length_density_mm_per_mm2", estimated_m / area_m2 * 1e-3);
    } else {
        ulm_json_put(into, "volume_mm3", volume_m3 * 1e9);
        ulm_json_put(into, "length_density_mm_per_mm3", estimated_m / volume_m3 * 1e-6);
        ulm_json_put(into, "volume_fraction", t->lumen_m3 / volume_m3);
    }
    ulm_json_put(into, "median_diameter_um",
                 1e6 * median_of(network, t, offsetof(ulm_segment, diameter_m)));
    ulm_json_put(into, "median_speed_mm_s",
                 1e3 * median_of(network, t, offsetof(ulm_segment, mean_speed_m_s)));
    ulm_json_put(into, "median_tortuosity",
                 median_of(network, t, offsetof(ulm_segment, distance_metric)));
    ulm_json_put(into, "median_pulsatility_index",
                 median_of(network, t, offsetof(ulm_segment, pulsatility)));
}

static void count_station(const ulm_network *network, size_t index, tally *t) {
    const ulm_station *station = &network->stations[index];
    const ulm_segment *segment = &network->segments[station->segment];
    const double length_m = station->length * network->wavelength_m;
    t->length_m += length_m;
    t->lumen_m3 +=
        isnan(segment->diameter_m) ? 0 : length_m * M_PI / 4 * ulm_square(segment->diameter_m);
    t->seen_m[station->tracks <= 2 ? (int)station->tracks : 0] += length_m;
    if (index == segment->first + segment->count / 2)
        g_array_append_vals(t->segments, &(size_t){station->segment}, 1);
}

static void summarize_network(const ulm_findings *f) {
    const ulm_grid *grid = &f->source->map_grid;
    const int regions = MAX(f->atlas.n_regions, 0);
    g_autofree tally *tallies = g_new0(tally, (size_t)regions + 1); /* the last is of all */
    for (int r = 0; r <= regions; r++)
        tallies[r].segments = ULM_ARRAY(size_t);
    for (size_t i = 0; i < f->network.n_stations; i++) {
        const int region = ulm_region_of(f, i);
        count_station(&f->network, i, &tallies[regions]);
        if (region >= 0)
            count_station(&f->network, i, &tallies[region]);
    }
    json_t *whole = ulm_json_group(f->json, "network");
    ulm_json_put(whole, "branch_points", (double)f->network.branch_points);
    describe_tally(f, &tallies[regions],
                   (double)ulm_box_voxels(ulm_grid_box(grid)) * grid->step_m[0] * grid->step_m[1] *
                       grid->step_m[2],
                   whole);
    g_autoptr(json_t) list = json_array();
    for (int r = 0; r < regions; r++) {
        const ulm_region *region = &f->atlas.regions[r];
        if (region->volume_m3 == 0)
            continue;
        json_t *figures =
            json_pack("{sIss}", "label", (json_int_t)region->label, "name", region->name);
        describe_tally(f, &tallies[r], region->volume_m3, figures);
        json_array_append_new(list, figures);
    }
    for (int r = 0; r <= regions; r++)
        g_array_unref(tallies[r].segments);
    if (regions == 0)
        return;
    json_object_set(f->json, "regions", list);
    json_t *placement = ulm_json_group(f->json, "placement");
    json_object_set_new(placement, "method", json_string(f->atlas.placement.method));
    ulm_json_put(placement, "misfit_um", f->atlas.placement.misfit_m * 1e6);
}

static void summarize_cycle(const ulm_findings *f) {
    json_t *cardiac = ulm_json_group(f->json, "cardiac");
    json_object_set_new(cardiac, "gating", json_string(f->heartbeat.gating));
    ulm_json_put(cardiac, "rate_hz", f->heartbeat.rate_hz);
    ulm_json_put(cardiac, "pulsatility_index", ulm_pulsatility_index(&f->pulses.all));
    for (int i = 0; i <= ULM_CYCLE_POINTS && f->pulses.all.known; i++) {
        ulm_json_append(cardiac, "phase", (double)i / ULM_CYCLE_POINTS);
        ulm_json_append(cardiac, "relative_speed",
                        ulm_waveform_at(&f->pulses.all, (double)i / ULM_CYCLE_POINTS));
    }
}

static void summarize_activation(const ulm_findings *f) {
    json_t *functional = ulm_json_group(f->json, "functional");
    double activated = 0;
    for (size_t i = 0; i < f->network.n_segments; i++)
        activated += f->network.segments[i].activated;
    ulm_json_put(functional, "activated_segments", activated);
    for (guint i = 0; i < f->flux.bins->len; i++) {
        const ulm_flux_bin *bin = &g_array_index(f->flux.bins, ulm_flux_bin, i);
        ulm_json_append(functional, "time_s", bin->time_s);
        ulm_json_append(functional, "stimulus", bin->stimulus);
        ulm_json_append(functional, "flux_per_s", bin->passages / bin->seconds);
        ulm_json_append(functional, "activated_flux_per_s", bin->activated_passages / bin->seconds);
    }
}

void ulm_summarize(const ulm_findings *f) {
    summarize_network(f);
    if (f->heartbeat.gating)
        summarize_cycle(f);
    if (f->flux.bins)
        summarize_activation(f);
    double counts[ULM_TRACK_CLASSES] = {0};
    for (guint i = 0; i < f->sensed->len; i++)
        counts[g_array_index(f->sensed, ulm_sensed_track, i).class]++;
    json_t *sensing = ulm_json_group(f->json, "sensing");
    for (int c = 0; c < ULM_TRACK_CLASSES; c++)
        ulm_json_put(sensing, ulm_track_class_names[c], counts[c]);
    ulm_json_put(sensing, "glomeruli", f->glomeruli->len);
}
