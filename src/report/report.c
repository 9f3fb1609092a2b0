#include "report/report.h"

#include "base/files.h"
#include "report/page.h"

#include <string.h>

static const char page_html[] = {
#include "page.html.inc"
};
static const char page_css[] = {
#include "page.css.inc"
};
static const char page_js[] = {
#include "page.js.inc"
};
static const char viewer_js[] = {
#include "viewer.js.inc"
};

static void add_text(ulm_page *page, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    ulm_page_add(page, "%s", valid);
}

/* Results are told apart by their folders. */
static void add_title(ulm_page *page) {
    g_autofree char *path = g_canonicalize_filename(page->job->result, NULL);
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(folder);
    add_text(page, name);
}

static void add_provenance(ulm_page *page) {
    const ulm_stored_result *r = page->result;
    add_text(page, r->header.source);
    g_string_append(page->html, " · ");
    add_text(page, r->created);
}

static void add_summary(ulm_page *page) {
    const ulm_stored_result *r = page->result;
    const ulm_result_header *h = &r->header;
    const ulm_fact facts[] = {
        {"Tracks", (double)h->tracks},
        {"Localizations", (double)h->points},
        {"Frames", (double)h->frames},
        {"Recorded", (double)h->frames / h->frame_rate_hz, "s"},
        {"Median speed", ulm_array_quantile(page->sample->speeds_mm_s, 0.5), "mm/s"},
        {json_is_true(ulm_finding(page->job->findings, "resolution.limited_by_step"))
             ? "Resolution, or finer"
             : "Resolution",
         ulm_found_number(page->job->findings, "resolution_um"), "µm"},
        {"Wavelength", 1e6 * h->wavelength_m, "µm"},
        {"Map step", 1e6 * h->map_grid.step_m[0], "µm"},
    };
    ulm_page_facts(page, facts, G_N_ELEMENTS(facts));
}

static void add_settings(ulm_page *page) {
    add_text(page, page->result->header.settings);
}

static void add_inputs(ulm_page *page) {
    add_text(page, page->result->header.inputs);
}

/* Only the template is searched for slots, so a file name that looks like one stays as it is. */
static void fill_slots(ulm_page *page) {
    const struct {
        const char *name;
        ulm_page_part *add;
        const char *markup;
    } slots[] = {
        {"{{title}}", add_title},
        {"{{provenance}}", add_provenance},
        {"{{summary}}", add_summary},
        {"{{warnings}}", ulm_page_warnings},
        {"{{viewer}}", ulm_page_viewer},
        {"{{maps}}", ulm_page_maps},
        {"{{vessel_maps}}", ulm_page_vessel_maps},
        {"{{network}}", ulm_page_network},
        {"{{function}}", ulm_page_function},
        {"{{resolution}}", ulm_page_resolution},
        {"{{bubbles}}", ulm_page_bubbles},
        {"{{corrections}}", ulm_page_corrections},
        {"{{stages}}", ulm_page_stages},
        {"{{settings}}", add_settings},
        {"{{inputs}}", add_inputs},
        {"{{version}}", .markup = ulm_version()},
        {"{{page.css}}", .markup = page_css},
        {"{{page.js}}", .markup = page_js},
        {"{{viewer.js}}", .markup = viewer_js},
    };
    const char *rest = page_html;
    for (const char *slot = NULL; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
        g_string_append_len(page->html, rest, slot - rest);
        for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
            if (g_str_has_prefix(slot, slots[i].name))
                slots[i].add ? slots[i].add(page)
                             : (void)g_string_append(page->html, slots[i].markup);
    }
    g_string_append(page->html, rest);
}

static ulm_status write_page(const ulm_report_job *job, const ulm_stored_result *result,
                             const ulm_projections *projections, ulm_error *err) {
    g_auto(ulm_sample) sample = {0};
    ULM_TRY(ulm_error_at(ulm_sample_read(result, &sample, err), job->result, err));
    g_autofree char *figures = g_build_filename(job->folder, "figures", NULL);
    g_autofree char *path = g_build_filename(job->folder, "report.html", NULL);
    ULM_TRY(ulm_make_folder(figures, err));
    ulm_remove_figures(figures);
    g_autoptr(GString) html = g_string_new("");
    ulm_page page = {job, result, &sample, projections, figures, html, ULM_OK, err};
    fill_slots(&page);
    ULM_TRY(page.status);
    return ulm_write_text(path, html->str, err);
}

static void project(void *projections, const ulm_brick *brick) {
    ulm_projections_add(projections, brick);
}

ulm_status ulm_report_write(MPI_Comm comm, const ulm_report_job *job, ulm_error *err) {
    const double start_s = ulm_seconds();
    const bool writes = ulm_rank(comm) == 0;
    g_auto(ulm_stored_result) result = {0};
    g_auto(ulm_projections) own = {0};
    ULM_TRY(ulm_agree(
        comm, writes || !job->projections ? ulm_result_read(job->result, &result, err) : ULM_OK,
        err));
    if (!job->projections) {
        own = ulm_projections_new(&result.header.map_grid);
        const ulm_status status = ulm_result_each_brick(
            &result, (size_t)ulm_rank(comm), (size_t)ulm_ranks(comm), project, &own, err);
        ULM_TRY(ulm_agree(comm, ulm_error_at(status, job->result, err), err));
        ulm_projections_sum(&own, comm);
    }
    const ulm_projections *projections = job->projections ? job->projections : &own;
    ULM_TRY(ulm_agree(comm, writes ? write_page(job, &result, projections, err) : ULM_OK, err));
    ulm_say(ulm_listener_of(comm, job->listener), "report: made in %.2f s",
            ulm_seconds() - start_s);
    return ULM_OK;
}
