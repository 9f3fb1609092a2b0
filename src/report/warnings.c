/* Signs that the data, or the settings, are wrong. docs/report.md gives the limits' reasons. */
#include "base/progress.h"
#include "report/corrections.h"
#include "report/page.h"

G_GNUC_PRINTF(3, 4) static void warn(ulm_page *page, const char *title, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ulm_page_add(page, "<li class=warning><b>%s.</b> %s</li>\n", title, text);
    ulm_say(page->job->listener, "warning: %s. %s", title, text);
}

static void check_bubbles(ulm_page *page) {
    const ulm_result_header *h = &page->result->header;
    const GArray *speeds = page->sample->speeds_mm_s;
    const double gate_mm_s = ulm_result_setting(page->result, "track.max_speed_mm_s");
    double fast = 0;
    for (guint i = 0; i < speeds->len; i++)
        fast += g_array_index(speeds, double, i) > 0.8 * gate_mm_s;
    if (h->track_rows == 0)
        warn(page, "No tracks",
             "No bubble could be followed, from %zu localizations. Check that the grid covers the "
             "vessels and that the bubbles had arrived.",
             h->points);
    if (page->sample->crowding > 0.06)
        warn(page, "Too many bubbles",
             "Around a typical bubble there are %.2f more in each volume of the PSF, so echoes "
             "merge and tracks go astray. Lower the dose or the rate of infusion.",
             page->sample->crowding);
    if (fast >= 2 && fast > 0.02 * speeds->len)
        warn(page, "Speeds at the gate",
             "%.0f%% of the tracks are faster than four fifths of track.max_speed_mm_s, which is "
             "%g, so "
             "faster ones are probably lost. Raise it.",
             100 * fast / speeds->len, gate_mm_s);
}

static void check_motion(ulm_page *page) {
    const ulm_motion_summary s = ulm_motion_summarize(&page->result->header);
    if (10 * s.left_out > s.used + s.left_out)
        warn(page, "Many frames left out",
             "In %zu of %zu frames the tissue was lost, or had moved by more than "
             "motion.max_wavelengths. Hold the subject or the probe more firmly.",
             s.left_out, s.used + s.left_out);
}

static void check_findings(ulm_page *page) {
    const double gridding_db = ulm_found_number(page->job->findings, "gridding_index_db");
    const double reached = ulm_found_number(page->job->findings, "saturation.reached");
    if (gridding_db >= 12)
        warn(page, "Gridding",
             "Localizations cling to the grid of the volumes: the index is %.0f dB, where 6 is "
             "none. "
             "Use a finer grid.step_mm, or localize.method: fit.",
             gridding_db);
    if (reached < 0.7)
        warn(page, "Not saturated",
             "The map has about %.0f%% of the voxels that a long acquisition would fill, so small "
             "vessels are missing. Record for longer.",
             100 * reached);
}

void ulm_page_warnings(ulm_page *page) {
    check_bubbles(page);
    check_motion(page);
    check_findings(page);
}
