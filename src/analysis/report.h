#pragma once
#include "analysis/projections.h"
#include "formats/result.h"

/** One self-contained HTML page; released with g_free(). */
char *ulm_report_page(const ulm_result_header *result, const ulm_projections *projections);
