/* The findings as CSV. An empty cell is a figure that cannot be had. */
#include "analysis/findings.h"
#include "base/files.h"
#include "base/json.h"
#include "dynamics/sensing.h"
#include "storage/sheet.h"

#include <glib/gstdio.h>

#define PUT(file, ...)                                                                             \
    ulm_write_cells(file, "%.6g", (double[]){__VA_ARGS__},                                         \
                    sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void put_text(FILE *file, const char *text) {
    g_autoptr(GString) cell = g_string_new(",");
    ulm_append_cell(cell, text);
    fputs(cell->str, file);
}

static ulm_status fill_segments(FILE *file, const void *context, ulm_error *err) {
    const ulm_findings *f = context;
    (void)err;
    fputs("segment,from_node,to_node,x_mm,y_mm,z_mm,length_um,diameter_um,mean_speed_mm_s,peak_"
          "speed_mm_s,"
          "bubble_speed_mm_s,flow_ul_min,distance_metric,angles_rad_mm,tracks,pulsatility_index,"
          "correlation,z_score,flux_change,activated,region\n",
          file);
    for (size_t i = 0; i < f->network.n_segments; i++) {
        const ulm_segment *s = &f->network.segments[i];
        const double *middle = f->network.stations[s->first + s->count / 2].centre,
                     mm = f->network.wavelength_m * 1e3;
        const int region = ulm_region_of(f, s->first + s->count / 2);
        fprintf(file, "%zu,%lld,%lld", i + 1, (long long)s->ends[0], (long long)s->ends[1]);
        PUT(file, middle[0] * mm, middle[1] * mm, middle[2] * mm, s->length_m * 1e6,
            s->diameter_m * 1e6, s->mean_speed_m_s * 1e3, s->peak_speed_m_s * 1e3,
            s->bubble_speed_m_s * 1e3, s->flow_m3_s * 6e10, s->distance_metric,
            s->angles_rad_m * 1e-3, s->tracks, s->pulsatility, s->correlation, s->z_score,
            s->flux_change, isnan(s->z_score) ? NAN : (double)s->activated);
        put_text(file, region >= 0 ? f->atlas.regions[region].name : "");
        putc('\n', file);
    }
    return ULM_OK;
}

static ulm_status fill_centre_lines(FILE *file, const void *context, ulm_error *err) {
    const ulm_network *network = &((const ulm_findings *)context)->network;
    const double mm = network->wavelength_m * 1e3;
    (void)err;
    fputs("segment,x_mm,y_mm,z_mm,tracks\n", file);
    for (const ulm_station *s = network->stations; s < network->stations + network->n_stations;
         s++) {
        fprintf(file, "%u", s->segment + 1);
        PUT(file, s->centre[0] * mm, s->centre[1] * mm, s->centre[2] * mm, s->tracks);
        putc('\n', file);
    }
    return ULM_OK;
}

static ulm_status fill_regions(FILE *file, const void *context, ulm_error *err) {
    const json_t *regions = json_object_get(((const ulm_findings *)context)->json, "regions");
    const char *name = NULL;
    json_t *value = NULL;
    (void)err;
    json_object_foreach (json_array_get(regions, 0), name, value)
        fprintf(file, g_str_equal(name, "label") ? "%s" : ",%s", name);
    for (size_t r = 0; r < json_array_size(regions); r++) {
        json_object_foreach (json_array_get(regions, r), name, value) {
            if (g_str_equal(name, "label"))
                fprintf(file, "\n%lld", (long long)json_integer_value(value));
            else if (json_is_string(value))
                put_text(file, json_string_value(value));
            else
                PUT(file, json_is_null(value) ? NAN : json_number_value(value));
        }
    }
    putc('\n', file);
    return ULM_OK;
}

static ulm_status fill_cycle(FILE *file, const void *context, ulm_error *err) {
    const ulm_findings *f = context;
    const int points = ULM_CYCLE_POINTS / 2;
    (void)err;
    fputs("segment,phase,mean_speed_mm_s\n", file);
    for (size_t s = 0; s < f->network.n_segments; s++)
        for (int i = 0; i < points && f->pulses.segments[s].known; i++) {
            const double phase = (double)i / points;
            fprintf(file, "%zu", s + 1);
            PUT(file, phase,
                1e3 * f->network.segments[s].mean_speed_m_s *
                    ulm_waveform_at(&f->pulses.segments[s], phase));
            putc('\n', file);
        }
    return ULM_OK;
}

static ulm_status fill_flux(FILE *file, const void *context, ulm_error *err) {
    const ulm_flux *flux = &((const ulm_findings *)context)->flux;
    (void)err;
    fputs("segment,time_s,stimulus,bubbles_per_s\n", file);
    for (guint i = 0; i < flux->counts->len; i++) {
        const ulm_flux_count *count = &g_array_index(flux->counts, ulm_flux_count, i);
        const ulm_flux_bin *bin = &g_array_index(flux->bins, ulm_flux_bin, count->bin);
        fprintf(file, "%u", count->segment + 1);
        PUT(file, bin->time_s, bin->stimulus, count->passages / bin->seconds);
        putc('\n', file);
    }
    return ULM_OK;
}

static ulm_status fill_classes(FILE *file, const void *context, ulm_error *err) {
    const GArray *sensed = ((const ulm_findings *)context)->sensed;
    (void)err;
    fputs("track,class,x_mm,y_mm,z_mm,duration_s,length_um,speed_mm_s,dwell_s,winding\n", file);
    for (guint i = 0; i < sensed->len; i++) {
        const ulm_sensed_track *t = &g_array_index(sensed, ulm_sensed_track, i);
        fprintf(file, "%lld,%s", (long long)t->track, ulm_track_class_names[t->class]);
        PUT(file, t->position_m[0] * 1e3, t->position_m[1] * 1e3, t->position_m[2] * 1e3,
            t->duration_s, t->length_m * 1e6, t->speed_m_s * 1e3, t->dwell_s, t->winding);
        putc('\n', file);
    }
    return ULM_OK;
}

static ulm_status fill_glomeruli(FILE *file, const void *context, ulm_error *err) {
    const GArray *glomeruli = ((const ulm_findings *)context)->glomeruli;
    (void)err;
    fputs("glomerulus,x_mm,y_mm,z_mm,tracks,dwell_s\n", file);
    for (guint i = 0; i < glomeruli->len; i++) {
        const ulm_glomerulus *g = &g_array_index(glomeruli, ulm_glomerulus, i);
        fprintf(file, "%u", i + 1);
        PUT(file, g->position_m[0] * 1e3, g->position_m[1] * 1e3, g->position_m[2] * 1e3, g->tracks,
            g->dwell_s);
        putc('\n', file);
    }
    return ULM_OK;
}

static const struct {
    const char *name;
    ulm_file_filler *fill;
    const char *group; /* of the findings, without which there is no such table */
} tables[] = {
    {"segments.csv", fill_segments, "network"},  {"centre_lines.csv", fill_centre_lines, "network"},
    {"regions.csv", fill_regions, "regions"},    {"cardiac_cycle.csv", fill_cycle, "cardiac"},
    {"flux.csv", fill_flux, "functional"},       {"track_classes.csv", fill_classes, "sensing"},
    {"glomeruli.csv", fill_glomeruli, "sensing"}};

ulm_status ulm_spare_input(char **input, const char *folder, ulm_error *err) {
    for (size_t i = 0; input && i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *path = g_build_filename(folder, tables[i].name, NULL);
        if (ulm_is_same_file(*input, path))
            return ulm_refuse(
                err, "%s: is an input, and the name of a table: choose another folder", path);
    }
    return ULM_OK;
}

ulm_status ulm_write_tables(const ulm_findings *f, const char *folder, ulm_error *err) {
    g_autofree char *earlier_path = g_build_filename(folder, "analysis.json", NULL);
    g_autoptr(json_t) earlier = json_load_file(earlier_path, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *path = g_build_filename(folder, tables[i].name, NULL);
        if (json_object_get(f->json, tables[i].group))
            ULM_TRY(ulm_write_file(path, tables[i].fill, f, err));
        else if (json_object_get(earlier, tables[i].group))
            g_remove(path);
    }
    return ULM_OK;
}
