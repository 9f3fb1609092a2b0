#include "report/page.h"

#include "base/files.h"

#include <glib/gstdio.h>
#include <string.h>

static const char figure_names[] =
    "^((density|speed|direction|power-doppler|diameter|pulsatility|activation)-(xz|yz|xy)|"
    "singular-values|bubbles|track-lengths|track-speeds|motion|aberration|resolution|saturation|"
    "width-\\d+|cardiac-cycle|functional)\\.(svg|png)$";

void ulm_remove_figures(const char *folder) {
    g_autoptr(GRegex) ours = g_regex_new(figure_names, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_regex_match(ours, name, 0, NULL))
            g_unlink(path);
    }
}

void ulm_page_add(ulm_page *page, const char *markup, ...) {
    va_list arguments;
    va_start(arguments, markup);
    g_autofree char *html = g_markup_vprintf_escaped(markup, arguments);
    va_end(arguments);
    g_string_append(page->html, html);
}

void ulm_page_number(ulm_page *page, double number) {
    if (!isfinite(number)) {
        g_string_append(page->html, "–");
        return;
    }
    char digits[32];
    const bool whole = fabs(number) >= 100 && fabs(number) < 1e15;
    g_ascii_formatd(digits, sizeof digits, whole ? "%.0f" : "%.3g", number);
    for (size_t i = 0, length = strlen(digits); i < length; i++)
        g_string_append_printf(
            page->html, "%s%c",
            whole && length > 4 && i > 0 && (length - i) % 3 == 0 ? "&#8239;" : "", digits[i]);
}

void ulm_page_facts(ulm_page *page, const ulm_fact *facts, size_t count) {
    bool any = false;
    for (const ulm_fact *fact = facts; fact < facts + count; fact++) {
        if (!isfinite(fact->value))
            continue;
        g_string_append(page->html, any ? "" : "<dl class=facts>");
        any = true;
        ulm_page_add(page, "<div><dt>%s</dt><dd>", fact->name);
        ulm_page_number(page, fact->value);
        ulm_page_add(page, " <small>%s</small></dd></div>\n", fact->unit ? fact->unit : "");
    }
    g_string_append(page->html, any ? "</dl>\n" : "");
}

static void add_figure(ulm_page *page, const char *name, const char *title, ulm_figure figure,
                       const char *caption) {
    if (page->status != ULM_OK)
        return;
    g_autofree char *svg = ulm_figure_svg(&figure);
    g_autofree char *svg_path = g_strdup_printf("%s/%s.svg", page->figures, name);
    g_autofree char *png_path = g_strdup_printf("%s/%s.png", page->figures, name);
    page->status = ulm_write_text(svg_path, svg, page->err);
    if (page->status == ULM_OK && !page->job->svg_only)
        page->status = ulm_figure_save_png(&figure, png_path, page->err);
    ulm_page_add(page, "<figure id='%s'><img alt='%s' tabindex=0 src='data:image/svg+xml,", name,
                 title);
    g_string_append_uri_escaped(page->html, svg, " \"<>=/+:;,()?", false);
    ulm_page_add(page, "'><figcaption>%s</figcaption></figure>\n", caption);
}

void ulm_page_chart(ulm_page *page, const char *name, const ulm_chart *chart, const char *caption) {
    add_figure(page, name, chart->title, ulm_chart_figure(chart), caption);
}

void ulm_page_picture(ulm_page *page, const char *name, const ulm_picture *picture,
                      const char *caption) {
    add_figure(page, name, picture->title, ulm_picture_figure(picture), caption);
}

const json_t *ulm_finding(const json_t *findings, const char *path) {
    g_auto(GStrv) keys = g_strsplit(path, ".", 0);
    for (char **key = keys; *key; key++)
        findings = json_object_get(findings, *key);
    return findings;
}

double ulm_found_number(const json_t *findings, const char *path) {
    const json_t *number = ulm_finding(findings, path);
    return json_is_number(number) ? json_number_value(number) : NAN;
}
