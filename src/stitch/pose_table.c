#include "stitch/pose_table.h"

#include "base/files.h"
#include "storage/sheet.h"

enum { COLUMNS = 6 };
static const char *const headings[COLUMNS] = {"x", "y", "z", "rx", "ry", "rz"};

/* A stage may have no rotations. Any other name might be a misspelt one, which must not become 0.
 */
static ulm_status find_columns(const ulm_sheet *sheet, ulm_sheet_column columns[COLUMNS],
                               ulm_error *err) {
    if ((!sheet->header.count || sheet->header_may_be_title) && sheet->n_columns != 3 &&
        sheet->n_columns != COLUMNS)
        return ulm_refuse(err, "%s: without a header it must have 3 or 6 columns, not %d",
                          sheet->path, sheet->n_columns);
    bool turns = false;
    for (int c = 3; c < COLUMNS; c++) {
        ULM_TRY(ulm_sheet_find(sheet, (const char *[]){headings[c], NULL}, c, &columns[c], err));
        turns |= columns[c].index >= 0;
    }
    for (int c = 0; c < (turns || sheet->n_columns >= COLUMNS ? COLUMNS : 3); c++)
        ULM_TRY(ulm_sheet_need(sheet, (const char *[]){headings[c], NULL}, c, &columns[c], err));
    return ULM_OK;
}

ulm_status ulm_read_pose_table(const char *path, size_t count, ulm_affine *poses, ulm_error *err) {
    g_auto(ulm_sheet) sheet = {0};
    ulm_sheet_column columns[COLUMNS];
    ULM_TRY(ulm_sheet_read(path, 3, &sheet, err));
    ULM_TRY(find_columns(&sheet, columns, err));
    if (sheet.n_rows != count)
        return ulm_refuse(err, "%s: needs a row for each of the %zu results, and has %zu", path,
                          count, sheet.n_rows);
    g_autofree double(*rows)[COLUMNS] = g_malloc0_n(count, sizeof *rows);
    for (int c = 0; c < COLUMNS && columns[c].index >= 0; c++) {
        g_autofree double *numbers = NULL;
        ULM_TRY(ulm_sheet_numbers(&sheet, &columns[c], c < 3 ? "mm" : "deg", &numbers, err));
        for (size_t i = 0; i < count; i++) {
            if (fabs(numbers[i]) > 1e4)
                return ulm_refuse(err, "%s: line %d: %s is out of range; is it in %s?", path,
                                  sheet.rows[i].line, headings[c], c < 3 ? "mm" : "degrees");
            rows[i][c] = numbers[i] * (c < 3 ? 1e-3 : M_PI / 180);
        }
    }
    const ulm_affine first = ulm_rigid_from_angles(rows[0], rows[0] + 3);
    for (size_t i = 0; i < count; i++) {
        const ulm_affine pose = ulm_rigid_from_angles(rows[i], rows[i] + 3);
        poses[i] = i > 0 ? ulm_rigid_between(&pose, &first) : ulm_scaling(1);
    }
    return ULM_OK;
}

ulm_status ulm_write_pose_table(const char *path, size_t count, const ulm_affine *poses,
                                const char *const *names, ulm_error *err) {
    g_autoptr(GString) csv = g_string_new("x_mm,y_mm,z_mm,rx_deg,ry_deg,rz_deg,result\n");
    for (size_t i = 0; i < count; i++) {
        double angles_rad[3];
        ulm_rigid_angles(&poses[i], angles_rad);
        for (int c = 0; c < COLUMNS; c++) {
            char text[G_ASCII_DTOSTR_BUF_SIZE];
            const double value = c < 3 ? 1e3 * poses[i].rows[c][3] : angles_rad[c - 3] * 180 / M_PI;
            g_string_append_printf(csv, "%s,", g_ascii_formatd(text, sizeof text, "%.6f", value));
        }
        g_autofree char *name = g_utf8_make_valid(names[i], -1);
        ulm_append_cell(csv, name);
        g_string_append_c(csv, '\n');
    }
    return ulm_write_text(path, csv->str, err);
}
