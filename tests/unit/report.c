#include "report/page.h"
#include "support/testing.h"

#include <glib/gstdio.h>
#include <string.h>

TestSuite(report, WITH_MPI);

/* Its tracks are long, then short, by turns; and twice as quick in its second half. */
static ulm_status fill(hid_t file, const void *context, ulm_error *err) {
    const size_t total = *(const size_t *)context;
    const ulm_result_header header = {{{0}, {0.02 * MM, 0.02 * MM, 0.02 * MM}, {40, 1, 30}},
                                      .track_rows = total};
    ULM_TRY(ulm_result_lay_out(file, &header, err));
    g_autoptr(GArray) rows = g_array_set_size(ULM_ARRAY(ulm_track_row), (guint)total);
    for (guint i = 0; i < total; i++)
        g_array_index(rows, ulm_track_row, i) = (ulm_track_row){
            i / 1010 * 2 + (i % 1010 >= 1000), .velocity_m_s = {i < total / 2 ? 0.01 : 0.02}};
    return ulm_table_write(file, &ulm_track_table, 0, rows, err);
}

static char *result_of(size_t track_rows) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    char *path = g_build_filename(folder, "result.h5", NULL);
    cr_assert_eq(ulm_h5_save(path, fill, &track_rows, &(ulm_error){0}), ULM_OK);
    return path;
}

static void remove_with_folder(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    cr_expect(g_unlink(path) == 0 && g_rmdir(folder) == 0);
}

static double mean_of(const GArray *values) {
    double sum = 0;
    for (guint i = 0; i < values->len; i++)
        sum += g_array_index(values, double, i);
    return sum / values->len;
}

Test(report, a_sample_holds_whole_tracks_and_favours_neither_long_nor_early_ones) {
    for (size_t rows = 10100; rows < 2000000; rows *= 150) {
        g_autofree char *path = result_of(rows);
        g_auto(ulm_stored_result) result = {0};
        g_auto(ulm_sample) sample = {0};
        cr_assert_eq(ulm_result_read(path, &result, &(ulm_error){0}), ULM_OK);
        cr_assert_eq(ulm_sample_read(&result, &sample, &(ulm_error){0}), ULM_OK);
        cr_expect(rows == 10100 ? sample.lengths->len == 20
                                : sample.lengths->len < 2 * rows / 1010 * 3 / 4);
        for (guint i = 0; i < sample.lengths->len; i++)
            cr_assert(fabs(g_array_index(sample.lengths, double, i) - 505) == 495);
        expect_near(mean_of(sample.lengths), 505, 5);
        expect_near(mean_of(sample.speeds_mm_s), 15, 0.2);
        remove_with_folder(path);
    }
}

/* Of a result with nothing but its tables and empty maps. */
static char *page_with(const char *findings_text, const GArray *vessels) {
    g_autofree char *path = result_of(1010), *folder = g_path_get_dirname(path), *html = NULL;
    g_autofree char *page = g_build_filename(folder, "report.html", NULL);
    g_autofree char *figures = g_build_filename(folder, "figures", NULL);
    json_auto_t *findings = json_loads(findings_text, 0, NULL);
    const ulm_report_job job = {path, folder, findings, .vessels = vessels, .svg_only = true};
    cr_assert_eq(ulm_report_write(MPI_COMM_SELF, &job, &(ulm_error){0}), ULM_OK);
    cr_assert(findings && g_file_get_contents(page, &html, NULL, NULL));
    ulm_remove_figures(figures);
    cr_expect(g_rmdir(figures) == 0 && g_unlink(page) == 0, "a figure's name is not listed");
    remove_with_folder(path);
    return g_steal_pointer(&html);
}

Test(report, shows_the_findings_and_keeps_their_names_as_text) {
    const ulm_drawn_vessel points[] = {{{1e-4F, 0, 1e-4F}, 2e-5F, 0.5F, 0.9F},
                                       {{9, 0, NAN}, NAN, NAN, NAN}};
    g_autoptr(GArray) vessels = g_array_append_vals(ULM_ARRAY(ulm_drawn_vessel), points, 2);
    g_autofree char *html = page_with(
        "{\"gridding_index_db\": 13, \"network\": {\"segments\": 123456},"
        "\"resolution\": {\"curve\": {\"frequency_per_mm\": [0, 9], \"correlation\": [1, null]}},"
        "\"saturation\": {\"time_s\": [1, 2], \"filled\": [0.1, 0.2, 0.3], \"reached\": 0.4},"
        "\"widths\": [{\"distance_um\": [0], \"density\": [0]}],"
        "\"regions\": [{\"name\": \"</script><b>{{title}}%s\", \"length_mm\": null}],"
        "\"cardiac\": {\"gating\": \"<u>\", \"phase\": [0, 0.5], \"relative_speed\": [1, 1]},"
        "\"functional\": {\"time_s\": [0, 1], \"stimulus\": [0, 0], \"flux_per_s\": [0, 0]}}",
        vessels);
    const char *const wanted[] = {"<b>Gridding.",
                                  "<b>Not saturated.",
                                  "123&#8239;456",
                                  "&lt;u&gt;",
                                  "&lt;/script&gt;&lt;b&gt;{{title}}%s",
                                  "id='resolution'",
                                  "id='saturation'",
                                  "id='width-1'",
                                  "id='cardiac-cycle'",
                                  "id='functional'",
                                  "id='diameter-xz'",
                                  "id='pulsatility-xz'",
                                  "id='activation-xz'"};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        cr_expect(strstr(html, wanted[i]), "no %s", wanted[i]);
}

Test(report, good_or_absent_findings_give_no_warning) {
    const char *const findings[] = {
        "{\"gridding_index_db\": 6.5, \"saturation\": {\"reached\": 0.9}}",
        "{\"gridding_index_db\": null, \"saturation\": null, \"regions\": 3, \"cardiac\": "
        "{\"phase\": []}}"};
    for (size_t i = 0; i < G_N_ELEMENTS(findings); i++) {
        g_autofree char *html = page_with(findings[i], NULL);
        cr_expect(strstr(html, "id='density-xz'") && !strstr(html, "class=warning"));
    }
}
