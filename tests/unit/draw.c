#include "draw/chart.h"
#include "draw/ticks.h"
#include "support/testing.h"

#include <string.h>

Test(draw, ticks_are_few_round_and_say_their_value) {
    ulm_random random = {1};
    for (int trial = 0; trial < 3000; trial++) {
        const bool log = trial % 2;
        const double scale = pow(10, (double)random_below(&random, 9) - 3);
        const double low = scale * (log ? exp(ulm_normal(&random)) : ulm_normal(&random));
        const double high = low + scale * exp(ulm_normal(&random) * (log ? 2 : 1));
        const ulm_ticks ticks = ulm_ticks_between(low, high, log, 6);
        cr_assert(ticks.count >= 2 && ticks.count <= 10, "%d from %g to %g", ticks.count, low,
                  high);
        for (int i = 0; i < ticks.count; i++) {
            const char *label = ticks.labels[i];
            const double said = g_str_has_prefix(label, "−")
                                    ? -g_ascii_strtod(label + strlen("−"), NULL)
                                    : g_ascii_strtod(label, NULL);
            cr_assert(fabs(said - ticks.values[i]) <= 1e-9 * fabs(said), "%s is %.12g", label,
                      ticks.values[i]);
            cr_assert(fabs(ulm_ticks_share(&ticks, said) - 0.5) < 0.5001);
        }
    }
}

/* Where the series' blue lies: the mean, as shares of the figure. */
static void find_blue(const ulm_chart *chart, double place[2]) {
    const ulm_figure figure = ulm_chart_figure(chart);
    const int width = (int)figure.width, height = (int)figure.height;
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *pen = cairo_create(surface);
    figure.paint(pen, figure.subject);
    cr_assert_eq(cairo_status(pen), CAIRO_STATUS_SUCCESS);
    cairo_destroy(pen);
    const guint32 *pixels = (const guint32 *)(void *)cairo_image_surface_get_data(surface);
    double sums[3] = {0};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            if ((pixels[y * width + x] & 0xffffff) == 0x0072b2) {
                sums[0] += (double)x / width;
                sums[1] += (double)y / height;
                sums[2]++;
            }
    place[0] = sums[0] / sums[2];
    place[1] = sums[1] / sums[2];
    cairo_surface_destroy(surface);
}

Test(draw, a_point_lies_where_its_axes_say_and_unshowable_ones_nowhere) {
    const double x[] = {1, 2, 3, NAN, 2, 2}, y[] = {10, 100, 1000, 100, -1, INFINITY};
    ulm_chart chart = {"\xff", {.low = 0, .high = 4}, {.log = true, .low = 1, .high = 1e4}};
    double places[4][2];
    for (size_t i = 0; i < 4; i++) {
        chart.series[0] = (ulm_series){NULL, i < 3 ? 1 : 3, x + i, y + i, ULM_LINE_AND_POINTS};
        find_blue(&chart, places[i]);
    }
    cr_expect(places[0][0] < places[1][0] - 0.1 && places[0][1] > places[1][1] + 0.1);
    for (int k = 0; k < 2; k++)
        expect_near(places[1][k], (places[0][k] + places[2][k]) / 2, 0.01);
    cr_expect(isnan(places[3][0]));
}
