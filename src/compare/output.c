#include "compare/output.h"

#include "base/files.h"
#include "base/json.h"
#include "draw/chart.h"

#include <glib/gstdio.h>

enum { VERSION = 1, MEASURES = ULM_SENSITIVITY_MEASURES };

static const char *const zones[ULM_ZONES] = {"all", "dense", "sparse"};
static const char *const kinds[ULM_ERROR_KINDS] = {"false_points", "misses", "both"};
static const char *const measures[MEASURES] = {"ssim", "vessel_ssim", "psnr_db"};

static void describe_zone(const ulm_sensitivity_findings *f, ulm_zone zone, json_t *into) {
    ulm_json_put(into, "points", f->zones[zone].points);
    ulm_json_put(into, "volume_share", f->zones[zone].volume_share);
    ulm_json_put(into, "vessel_share", f->zones[zone].vessel_share);
    ulm_json_put(into, "peak", f->zones[zone].peak);
    for (ulm_error_kind kind = 0; kind < ULM_ERROR_KINDS; kind++) {
        json_t *curves = ulm_json_group(into, kinds[kind]);
        for (int m = 0; m < MEASURES; m++)
            for (int step = 0; step <= f->steps; step++)
                ulm_json_append(curves, measures[m], f->zones[zone].curves[kind][m][step]);
    }
}

static void describe_sweep(const ulm_threshold_sweep *s, json_t *into) {
    ulm_json_put(into, "used_min_snr_db", s->snr_db[0]);
    ulm_json_put(into, "recommended_min_snr_db", s->snr_db[s->recommended]);
    for (size_t t = 0; t < s->count; t++) {
        ulm_json_append(into, "min_snr_db", s->snr_db[t]);
        ulm_json_append(into, "jaccard", s->jaccard[t]);
        ulm_json_append(into, "recall", s->recall[t]);
        ulm_json_append(into, "precision", s->precision[t]);
    }
}

static ulm_status write_json(const ulm_sensitivity_report *r, const char *folder, ulm_error *err) {
    const ulm_sensitivity_findings *f = &r->errors;
    g_autoptr(json_t) all =
        json_pack("{siss}", "format_version", VERSION, "vasculum_version", ulm_version());
    const char *const texts[][2] = {
        {"source", r->source}, {"truth", r->truth}, {"settings", r->settings}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *text = texts[i][1] ? g_utf8_make_valid(texts[i][1], -1) : NULL;
        json_object_set_new(all, texts[i][0], text ? json_string(text) : json_null());
    }
    ulm_json_put(all, "step_um", f->grid.step_m[0] * 1e6);
    ulm_json_put(all, "bandwidth_um", f->bandwidth_m * 1e6);
    ulm_json_put(all, "sampled_share", f->sampled_share);
    for (int step = 0; step <= f->steps; step++)
        ulm_json_append(all, "percent", f->percent[step]);
    json_t *regions = ulm_json_group(all, "regions");
    for (ulm_zone zone = 0; zone < ULM_ZONES; zone++)
        describe_zone(f, zone, ulm_json_group(regions, zones[zone]));
    if (r->sweep.count > 0)
        describe_sweep(&r->sweep, ulm_json_group(all, "threshold"));
    g_autofree char *text = json_dumps(all, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    g_autofree char *path = g_build_filename(folder, "sensitivity.json", NULL);
    return ulm_write_text(path, text, err);
}

static ulm_status fill_errors(FILE *file, const void *findings, ulm_error *err) {
    const ulm_sensitivity_findings *f = findings;
    (void)err;
    (void)fputs("region,errors,percent,ssim,vessel_ssim,psnr_db", file);
    for (ulm_zone zone = 0; zone < ULM_ZONES; zone++)
        for (ulm_error_kind kind = 0; kind < ULM_ERROR_KINDS; kind++)
            for (int step = 0; step <= f->steps; step++) {
                (void)fprintf(file, "\n%s,%s", zones[zone], kinds[kind]);
                ulm_write_cells(file, "%.6g", &f->percent[step], 1);
                for (int m = 0; m < MEASURES; m++)
                    ulm_write_cells(file, "%.6g", &f->zones[zone].curves[kind][m][step], 1);
            }
    (void)fputc('\n', file);
    return ULM_OK;
}

static ulm_status fill_sweep(FILE *file, const void *sweep, ulm_error *err) {
    const ulm_threshold_sweep *s = sweep;
    (void)err;
    (void)fputs("recommended,min_snr_db,jaccard,recall,precision", file);
    for (size_t t = 0; t < s->count; t++) {
        (void)fprintf(file, "\n%d", t == s->recommended);
        ulm_write_cells(file, "%.6g",
                        (double[]){s->snr_db[t], s->jaccard[t], s->recall[t], s->precision[t]}, 4);
    }
    (void)fputc('\n', file);
    return ULM_OK;
}

static ulm_status plot_errors(const ulm_sensitivity_findings *f, int measure, const char *folder,
                              ulm_error *err) {
    const char *const titles[] = {"SSIM of the region", "SSIM on the vessels",
                                  "PSNR of the region"};
    const char *const names[][2] = {{"all, false", "all, missed"},
                                    {"dense, false", "dense, missed"},
                                    {"sparse, false", "sparse, missed"}};
    const int first = measure == ULM_PSNR_DB; /* infinite without errors */
    ulm_chart chart = {titles[measure], .x = {"False or missed points (%)", .from_zero = true},
                       .y = {first ? "PSNR (dB)" : "SSIM"}};
    for (ulm_zone zone = 0; zone < ULM_ZONES; zone++)
        for (ulm_error_kind kind = 0; kind <= ULM_MISSES; kind++)
            chart.series[2 * zone + kind] =
                (ulm_series){names[zone][kind],
                             (size_t)(f->steps + 1 - first),
                             f->percent + first,
                             f->zones[zone].curves[kind][measure] + first,
                             kind == ULM_MISSES ? ULM_LINE_AND_POINTS : ULM_DASHES,
                             ULM_BLUE + zone};
    g_autofree char *stem = g_build_filename(folder, first ? "psnr" : measures[measure], NULL);
    return ulm_chart_save(&chart, stem, err);
}

static ulm_status write_sweep(const ulm_threshold_sweep *s, const char *folder, ulm_error *err) {
    g_autofree char *stem = g_build_filename(folder, "threshold", NULL);
    g_autofree char *table = g_strconcat(stem, ".csv", NULL);
    if (s->count == 0) {
        g_autofree char *png = g_strconcat(stem, ".png", NULL),
                        *svg = g_strconcat(stem, ".svg", NULL);
        g_unlink(table), g_unlink(png), g_unlink(svg);
        return ULM_OK;
    }
    const ulm_chart chart = {
        "Localizations against the truth", .x = {"localize.min_snr_db"},
        .y = {"Share", .low = 0, .high = 1},
        .series = {{"Jaccard", s->count, s->snr_db, s->jaccard},
                   {"recall", s->count, s->snr_db, s->recall, ULM_DASHES},
                   {"precision", s->count, s->snr_db, s->precision, ULM_DASHES}},
        .marks = {{"recommended", s->snr_db[s->recommended]}}};
    ULM_TRY(ulm_write_file(table, fill_sweep, s, err));
    return ulm_chart_save(&chart, stem, err);
}

ulm_status ulm_write_sensitivity(const ulm_sensitivity_report *report, const char *folder,
                                 ulm_error *err) {
    g_autofree char *table = g_build_filename(folder, "sensitivity.csv", NULL);
    ULM_TRY(ulm_write_file(table, fill_errors, &report->errors, err));
    for (int measure = 0; measure < MEASURES; measure++)
        ULM_TRY(plot_errors(&report->errors, measure, folder, err));
    ULM_TRY(write_sweep(&report->sweep, folder, err));
    return write_json(report, folder, err);
}
