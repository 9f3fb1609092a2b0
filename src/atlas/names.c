#include "atlas/names.h"

#include "storage/sheet.h"

#include <string.h>

/* ITK-SNAP puts the name after six numbers, and FreeSurfer puts it before four. A name that was
 * typed with separators in it goes on to the next number, or to the row's end. */
static char *name_in(const ulm_sheet *sheet, const ulm_sheet_row *row, int label, int column) {
    int end = column + 1 < sheet->n_columns ? column + 1 : row->count;
    if (column < 0) {
        column = label + 1;
        while (column + 1 < row->count && ulm_is_number(ulm_sheet_cell(sheet, row, column)))
            column++;
        int numbers = 0;
        while (ulm_is_number(ulm_sheet_cell(sheet, row, row->count - 1 - numbers)) &&
               row->count - 1 - numbers > column)
            numbers++;
        end = row->count - (numbers >= 3 ? numbers : 0);
    }
    GString *name = g_string_new(ulm_sheet_cell(sheet, row, column));
    while (++column < end)
        g_string_append_printf(name, sheet->separator == ',' ? ", %s" : " %s",
                               ulm_sheet_cell(sheet, row, column));
    return g_string_free(name, false);
}

static ulm_status find_columns(const ulm_sheet *sheet, ulm_sheet_column *label,
                               ulm_sheet_column *name, ulm_error *err) {
    const char *const labels[] = {"id",  "label_id", "structure_id", "region_id", "index",
                                  "idx", "value",    "label",        "number",    NULL};
    const char *const names[] = {"name",        "label_name", "structure_name",
                                 "region_name", "region",     "structure",
                                 "label",       "acronym",    NULL};
    /* The header of a label file is a comment, if there is one. */
    *label = (ulm_sheet_column){0}, *name = (ulm_sheet_column){-1};
    if (sheet->header.count) {
        ULM_TRY(ulm_sheet_need(sheet, labels, 0, label, err));
        ULM_TRY((sheet->header_may_be_title ? ulm_sheet_find : ulm_sheet_need)(sheet, names, -1,
                                                                               name, err));
    }
    if (name->index == label->index)
        return ulm_refuse(err, "%s: line %d: a header must name the columns label and name",
                          sheet->path, sheet->header.line);
    return ULM_OK;
}

ulm_status ulm_name_regions(const char *path, bool rounded, ulm_atlas *atlas, ulm_error *err) {
    g_auto(ulm_sheet) sheet = {0};
    ulm_sheet_column label_column, name_column;
    ULM_TRY(ulm_sheet_read(path, 2, &sheet, err));
    ULM_TRY(find_columns(&sheet, &label_column, &name_column, err));
    g_autofree double *named_as = g_new0(double, (size_t)atlas->n_regions);
    for (const ulm_sheet_row *row = sheet.rows; row < sheet.rows + sheet.n_rows; row++) {
        double label = 0;
        ULM_TRY(ulm_sheet_number(&sheet, row, label_column.index, &label, err));
        if (label != floor(label) || fabs(label) > ULM_LARGEST_LABEL)
            return ulm_refuse(err, "%s: line %d: the label %g is not a whole number under %g", path,
                              row->line, label, ULM_LARGEST_LABEL);
        const int index = ulm_atlas_find(atlas, (int64_t)(rounded ? (float)label : label));
        g_autofree char *name = name_in(&sheet, row, label_column.index, name_column.index);
        if (index < 0 || !*name)
            continue;
        char **known = &atlas->regions[index].name;
        if (named_as[index] == label && strcmp(*known, name) != 0)
            return ulm_refuse(err, "%s: line %d gives the label %.0f a second name", path,
                              row->line, label);
        const bool merged = named_as[index] != 0 && named_as[index] != label;
        char *joined = g_strconcat(merged ? *known : "", merged ? " or " : "", name, NULL);
        g_free(*known);
        *known = joined;
        named_as[index] = label;
    }
    return ULM_OK;
}
