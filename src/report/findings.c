/* What the analysis found. Any of it may be absent. */
#include "report/page.h"

enum { MOST_POINTS = 2000, MOST_WIDTHS = 24, MOST_REGIONS = 2000 };

/* A long one is averaged down. `kept` owns the numbers. */
static const double *numbers(const json_t *list, size_t length, double factor, GPtrArray *kept) {
    const size_t count = MIN(length, MOST_POINTS);
    double *values = g_new0(double, count);
    for (size_t i = 0; i < count; i++) {
        const size_t first = ulm_share(length, i, count), end = ulm_share(length, i + 1, count);
        for (size_t k = first; k < end; k++)
            values[i] +=
                factor * ulm_found_number(json_array_get(list, k), "") / (double)(end - first);
    }
    g_ptr_array_add(kept, values);
    return values;
}

typedef struct {
    const char *key, *name;
    ulm_series_style style;
    ulm_colour colour;
    double factor; /* 0 means 1 */
} curve;

/* The lists of `group` against its list `x`. The curves end with one that has no key. */
static void add_curves(ulm_page *page, const char *name, ulm_chart chart, const json_t *group,
                       const char *x, const curve *curves, const char *caption) {
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    const json_t *across = ulm_finding(group, x);
    for (size_t i = 0; curves[i].key; i++) {
        const curve *c = &curves[i];
        const json_t *up = ulm_finding(group, c->key);
        const size_t length = MIN(json_array_size(across), json_array_size(up));
        if (length > 0)
            chart.series[i] =
                (ulm_series){c->name,
                             MIN(length, MOST_POINTS),
                             numbers(across, length, 1, kept),
                             numbers(up, length, c->factor != 0 ? c->factor : 1, kept),
                             c->style,
                             c->colour};
    }
    if (kept->len > 0)
        ulm_page_chart(page, name, &chart, caption);
}

typedef struct {
    const char *key, *name, *unit;
    double factor; /* 0 means 1 */
} quantity;

static double value_of(const json_t *group, const quantity *q) {
    return ulm_found_number(group, q->key) * (q->factor != 0 ? q->factor : 1);
}

static void add_facts(ulm_page *page, const json_t *group, const quantity *list, size_t count) {
    g_autofree ulm_fact *facts = g_new(ulm_fact, count);
    for (size_t i = 0; i < count; i++)
        facts[i] = (ulm_fact){list[i].name, value_of(group, &list[i]), list[i].unit};
    ulm_page_facts(page, facts, count);
}

static void add_shell_correlation(ulm_page *page, const json_t *found) {
    const double half_bit_um = ulm_found_number(found, "half_bit_um");
    const bool by_tracks = g_strcmp0(json_string_value(ulm_finding(found, "split")), "tracks") == 0;
    g_autofree char *label = g_strdup_printf("%.1f µm", half_bit_um);
    g_autofree char *caption = g_strdup_printf(
        "Between two halves of the %s. The resolution is where it falls below the half-bit curve; "
        "the level line is 1/7.%s",
        by_tracks ? "tracks" : "ensembles",
        json_is_true(ulm_finding(found, "limited_by_step"))
            ? " It is still above that at the finest detail that the voxels hold, so the true "
              "resolution is finer."
            : "");
    add_curves(page, "resolution",
               (ulm_chart){"Fourier shell correlation",
                           {"Spatial frequency (1/mm)", .from_zero = true},
                           {"Correlation", .low = -0.1, .high = 1.05},
                           .marks = {{label, 1e3 / half_bit_um}, {"", 1.0 / 7, true}}},
               ulm_finding(found, "curve"), "frequency_per_mm",
               (curve[]){{"x", "x", ULM_LINE, ULM_SKY},
                         {"y", "y", ULM_LINE, ULM_ORANGE},
                         {"z", "z", ULM_LINE, ULM_GREEN},
                         {"correlation", "all", ULM_LINE, ULM_BLACK},
                         {"half_bit", "half-bit", ULM_DASHES, ULM_VERMILION},
                         {NULL}},
               caption);
}

static void add_widths(ulm_page *page, const json_t *widths) {
    for (size_t i = 0; i < MIN(json_array_size(widths), MOST_WIDTHS); i++) {
        const json_t *width = json_array_get(widths, i);
        const double fwhm_um = ulm_found_number(width, "fwhm_um");
        g_autofree char *name = g_strdup_printf("width-%zu", i + 1);
        g_autofree char *title = isnan(fwhm_um)
                                     ? g_strdup_printf("Line %zu", i + 1)
                                     : g_strdup_printf("Line %zu: %.1f µm wide", i + 1, fwhm_um);
        add_curves(page, name,
                   (ulm_chart){title, {"Distance (µm)"}, {"Density", .from_zero = true}}, width,
                   "distance_um", (curve[]){{"density"}, {NULL}},
                   "The density along the line, and its full width at half maximum.");
    }
}

void ulm_page_resolution(ulm_page *page) {
    static const quantity facts[] = {
        {"resolution.half_bit_um", "Half-bit", "µm"},
        {"resolution.one_seventh_um", "At 1/7", "µm"},
        {"resolution.axes.x.half_bit_um", "Along x", "µm"},
        {"resolution.axes.y.half_bit_um", "Along y", "µm"},
        {"resolution.axes.z.half_bit_um", "Along z", "µm"},
        {"saturation.reached", "Saturation", "%", 100},
        {"saturation.time_to_90_percent_s", "Time to 90%", "s"},
        {"gridding_index_db", "Gridding (6 is none)", "dB"},
    };
    const json_t *found = page->job->findings;
    add_facts(page, found, facts, G_N_ELEMENTS(facts));
    g_string_append(page->html, "<div class=charts>");
    add_shell_correlation(page, ulm_finding(found, "resolution"));
    add_curves(page, "saturation",
               (ulm_chart){"Saturation",
                           {"Time (s)", .from_zero = true},
                           {"Voxels filled (%)", .from_zero = true}},
               ulm_finding(found, "saturation"), "time_s",
               (curve[]){{"filled", "measured", .factor = 100},
                         {"fitted", "fitted", ULM_DASHES, .factor = 100},
                         {NULL}},
               "The curve levels off once bubbles have passed through every vessel in view.");
    add_widths(page, ulm_finding(found, "widths"));
    g_string_append(page->html, "</div>");
}

/* The first is a region's only. */
static const quantity network[] = {
    {"volume_mm3", "Volume", "mm³"},
    {"segments", "Segments"},
    {"branch_points", "Branch points"},
    {"length_mm", "Length seen", "mm"},
    {"estimated_length_mm", "Length estimated", "mm"},
    {"length_density_mm_per_mm3", "Length density", "mm/mm³"},
    {"volume_fraction", "Vessel volume", "%", 100},
    {"median_diameter_um", "Median diameter", "µm"},
    {"median_speed_mm_s", "Median speed", "mm/s"},
    {"median_tortuosity", "Median tortuosity"},
};

static void add_regions(ulm_page *page, const json_t *regions) {
    if (json_array_size(regions) == 0)
        return;
    g_string_append(page->html,
                    "<div class=scroll><table class=regions><thead><tr><th>Region<th>Label");
    for (const quantity *q = network; q < network + G_N_ELEMENTS(network); q++)
        ulm_page_add(page, "<th>%s <small>%s</small>", q->name, q->unit ? q->unit : "");
    g_string_append(page->html, "<tbody>");
    for (size_t i = 0; i < MIN(json_array_size(regions), MOST_REGIONS); i++) {
        const json_t *region = json_array_get(regions, i);
        const char *name = json_string_value(ulm_finding(region, "name"));
        g_autofree char *valid = g_utf8_make_valid(name ? name : "", -1);
        ulm_page_add(page, "\n<tr><th>%s<td>%.0f", valid,
                     json_number_value(ulm_finding(region, "label")));
        for (const quantity *q = network; q < network + G_N_ELEMENTS(network); q++) {
            g_string_append(page->html, "<td>");
            ulm_page_number(page, value_of(region, q));
        }
    }
    g_string_append(page->html, "</table></div>");
    if (json_array_size(regions) > MOST_REGIONS)
        ulm_page_add(page, "<p>These are the first %d regions; analysis.json has all.</p>",
                     MOST_REGIONS);
}

void ulm_page_network(ulm_page *page) {
    add_facts(page, ulm_finding(page->job->findings, "network"), network + 1,
              G_N_ELEMENTS(network) - 1);
    add_regions(page, ulm_finding(page->job->findings, "regions"));
}

/* The greatest number of a list, and their mean; NaN if it has none. */
typedef struct {
    double most, mean;
} level;

static level level_of(const json_t *list) {
    double most = NAN, sum = 0, count = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const double number = ulm_found_number(json_array_get(list, i), "");
        most = fmax(most, number);
        sum += isnan(number) ? 0 : number;
        count += !isnan(number);
    }
    return (level){most, sum / count};
}

/* Each against its own mean, as the activated vessels are few. */
static void add_flux(ulm_page *page, const json_t *found) {
    const level all = level_of(ulm_finding(found, "flux_per_s"));
    const level activated = level_of(ulm_finding(found, "activated_flux_per_s"));
    const double height = fmax(all.most / all.mean, activated.most / activated.mean);
    add_curves(
        page, "functional",
        (ulm_chart){"Flux and stimulus", {"Time (s)"}, {"Flux over its mean", .from_zero = true}},
        found, "time_s",
        (curve[]){{"stimulus", "stimulus", ULM_LINE, ULM_GREY,
                   height / level_of(ulm_finding(found, "stimulus")).most},
                  {"flux_per_s", "all vessels", ULM_LINE, ULM_BLUE, 1 / all.mean},
                  {activated.mean > 0 ? "activated_flux_per_s" : NULL, "activated", ULM_LINE,
                   ULM_VERMILION, 1 / activated.mean},
                  {NULL}},
        "The stimulus is scaled to the height of the flux.");
}

void ulm_page_function(ulm_page *page) {
    static const quantity facts[] = {
        {"cardiac.rate_hz", "Heart rate", "/min", 60},
        {"cardiac.pulsatility_index", "Pulsatility index"},
        {"functional.activated_segments", "Activated segments"},
        {"sensing.vessel", "In vessels", "tracks"},
        {"sensing.capillary", "In capillaries", "tracks"},
        {"sensing.glomerulus", "In glomeruli", "tracks"},
        {"sensing.glomeruli", "Glomeruli"},
    };
    const json_t *found = page->job->findings;
    const char *gating = json_string_value(ulm_finding(found, "cardiac.gating"));
    g_autofree char *gated =
        g_strdup_printf("The mean over all heartbeats, timed by the %s.", gating ? gating : "data");
    add_facts(page, found, facts, G_N_ELEMENTS(facts));
    g_string_append(page->html, "<div class=charts>");
    add_curves(
        page, "cardiac-cycle",
        (ulm_chart){"Speed over the cardiac cycle", {"Phase (cycles)"}, {"Speed over its mean"}},
        ulm_finding(found, "cardiac"), "phase",
        (curve[]){{"relative_speed", NULL, ULM_LINE_AND_POINTS}, {NULL}}, gated);
    add_flux(page, ulm_finding(found, "functional"));
    g_string_append(page->html, "</div>");
}
