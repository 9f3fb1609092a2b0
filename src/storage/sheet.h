/* Tables that people type, or save from a spreadsheet: UTF-8 text whose cells are separated by
 * commas, semicolons, tabs or spaces. Blank lines, # lines and titles are left out. Every message
 * names the file, and the line where there is one. */
#pragma once
#include "base/error.h"

#include <glib.h>

enum { ULM_SHEET_MOST_BYTES = 64 << 20 };

typedef struct {
    int line, count; /* of cells, without the empty ones at the end */
    size_t first;    /* in the sheet's cells */
} ulm_sheet_row;

typedef struct {
    char *path;
    char separator; /* a space stands for any run of spaces and tabs */
    size_t n_rows;  /* at least 1, without the header */
    int n_columns;
    ulm_sheet_row *rows;
    ulm_sheet_row header; /* no cells if there is none */
    bool header_may_be_title;
    bool decimal_points, decimal_commas; /* whether some cell proves them */
    GPtrArray *cells;
    GStringChunk *text;
} ulm_sheet;

/** `least_columns` is what the caller cannot do without. It tells whether a line such as `0,5`
 *  can be one number. Clear the sheet afterwards, on failure too. */
ulm_status ulm_sheet_read(const char *path, int least_columns, ulm_sheet *sheet, ulm_error *err);
void ulm_sheet_clear(ulm_sheet *sheet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_sheet, ulm_sheet_clear)

/** Borrowed, and empty past the row's end. */
static inline const char *ulm_sheet_cell(const ulm_sheet *sheet, const ulm_sheet_row *row,
                                         int column) {
    return column < row->count ? sheet->cells->pdata[row->first + (size_t)column] : "";
}

typedef struct {
    int index;     /* -1 if there is no such column */
    char unit[24]; /* in lower case, from `time_ms`, `time (s)` or `x [mm]`; or empty */
} ulm_sheet_column;

/** The column with the earliest of the NULL-ended `names` that any has. Write these in lower case
 *  with underscores: `trigger_time` finds "Trigger time (ms)". Where the sheet names no columns or
 *  has only one, it is column `place`, which may be -1. Two columns of that name are refused. */
ulm_status ulm_sheet_find(const ulm_sheet *sheet, const char *const *names, int place,
                          ulm_sheet_column *column, ulm_error *err);

/** The same, but its absence is refused too. */
ulm_status ulm_sheet_need(const ulm_sheet *sheet, const char *const *names, int place,
                          ulm_sheet_column *column, ulm_error *err);

/** What turns the column's numbers into the unit `wanted`, such as "s" or "mm"; 1 if it names no
 *  unit. An unknown unit, or one of another kind, is refused. */
ulm_status ulm_sheet_scale(const ulm_sheet *sheet, const ulm_sheet_column *column,
                           const char *wanted, double *scale, ulm_error *err);

/** One cell as a finite number. */
ulm_status ulm_sheet_number(const ulm_sheet *sheet, const ulm_sheet_row *row, int column,
                            double *number, ulm_error *err);

/** A number for each row, in `unit`, or as written if that is NULL. The caller releases *numbers
 *  with g_free(), on failure too. */
ulm_status ulm_sheet_numbers(const ulm_sheet *sheet, const ulm_sheet_column *column,
                             const char *unit, double **numbers, ulm_error *err);

/** Whether the text is a number, with either decimal mark. */
bool ulm_is_number(const char *text);

/** Appends one CSV cell, without a separator, which a spreadsheet will show as text. */
void ulm_append_cell(GString *csv, const char *text);
