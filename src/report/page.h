/* The page while it is written. Its parts append HTML, and each figure is also saved as a file. */
#pragma once
#include "draw/chart.h"
#include "draw/picture.h"
#include "report/report.h"
#include "report/sample.h"

typedef struct {
    const ulm_report_job *job;
    const ulm_stored_result *result;
    const ulm_sample *sample;
    const ulm_projections *projections;
    const char *figures; /* their folder */
    GString *html;
    ulm_status status; /* after a failure, no more is drawn */
    ulm_error *err;
} ulm_page;

/** `markup` is a printf format, and its arguments are escaped. */
void ulm_page_add(ulm_page *page, const char *markup, ...) G_GNUC_PRINTF(2, 3);

/** A number with about three digits, or all of a whole one; a dash for NaN. */
void ulm_page_number(ulm_page *page, double number);

typedef struct {
    const char *name;
    double value;
    const char *unit; /* or NULL */
} ulm_fact;

/** Those that are not NaN, as tiles. */
void ulm_page_facts(ulm_page *page, const ulm_fact *facts, size_t count);

/** `name` is the files', and is listed in page.c. The caption is text. */
void ulm_page_chart(ulm_page *page, const char *name, const ulm_chart *chart, const char *caption);
void ulm_page_picture(ulm_page *page, const char *name, const ulm_picture *picture,
                      const char *caption);

/** An earlier report's figures must not pass for this one's. Other files stay. */
void ulm_remove_figures(const char *folder);

/** A member of the findings, by a path such as "axes.x.half_bit_um"; NULL, or NaN, if absent. */
const json_t *ulm_finding(const json_t *findings, const char *path);
double ulm_found_number(const json_t *findings, const char *path);

/* The parts. Each fills the slot of its name in page.html, and may leave it empty. */
typedef void ulm_page_part(ulm_page *page);
ulm_page_part ulm_page_warnings, ulm_page_viewer, ulm_page_maps, ulm_page_vessel_maps;
ulm_page_part ulm_page_bubbles, ulm_page_corrections, ulm_page_stages;
ulm_page_part ulm_page_resolution, ulm_page_network, ulm_page_function;

/** Of the colours, in the maps and in the 3D view alike. */
enum { ULM_DIAMETER, ULM_PULSATILITY, ULM_CORRELATION, ULM_VESSEL_VALUES };
double ulm_vessel_value(const ulm_drawn_vessel *vessel, int value);
ulm_colour_scale ulm_vessel_scale(const GArray *vessels, int value);
ulm_colour_scale ulm_speed_scale(const ulm_projections *projections);
