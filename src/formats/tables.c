#include "formats/tables.h"

#include "base/memory.h"

#include <string.h>

static const ulm_column point_columns[] = {
    {"localizations/frame", ULM_COLUMN_INT64, 1, offsetof(ulm_point, frame), NULL, false},
    {"localizations/position", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_point, position_m), "m", false},
    {"localizations/error", ULM_COLUMN_FLOAT32, 3, offsetof(ulm_point, error_m), "m", true},
    {"localizations/snr", ULM_COLUMN_FLOAT32, 1, offsetof(ulm_point, snr_db), "dB", true},
    {"localizations/path", ULM_COLUMN_INT64, 1, offsetof(ulm_point, path), NULL, true},
};
static const ulm_column motion_columns[] = {
    {"frames/used", ULM_COLUMN_UINT8, 1, offsetof(ulm_frame_motion, used)},
    {"motion/shift", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_frame_motion, shift_m), "m"},
    {"motion/rotation", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_frame_motion, turn_rad), "rad"},
    {"motion/registered", ULM_COLUMN_UINT8, 1, offsetof(ulm_frame_motion, registered)},
    {"motion/corrected", ULM_COLUMN_UINT8, 1, offsetof(ulm_frame_motion, corrected)},
};

const ulm_table ulm_motion_table = {motion_columns, G_N_ELEMENTS(motion_columns),
                                    sizeof(ulm_frame_motion)};
const ulm_table ulm_point_table = {point_columns, G_N_ELEMENTS(point_columns), sizeof(ulm_point)};

static const ulm_column track_columns[] = {
    {"tracks/track", ULM_COLUMN_INT64, 1, offsetof(ulm_track_row, track), NULL, false},
    {"tracks/frame", ULM_COLUMN_INT64, 1, offsetof(ulm_track_row, frame), NULL, false},
    {"tracks/position", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_track_row, position_m), "m", false},
    {"tracks/velocity", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_track_row, velocity_m_s), "m/s", false},
    {"tracks/snr", ULM_COLUMN_FLOAT32, 1, offsetof(ulm_track_row, snr_db), "dB", true},
    {"tracks/predicted", ULM_COLUMN_UINT8, 1, offsetof(ulm_track_row, predicted), NULL, true},
};
const ulm_table ulm_track_table = {track_columns, G_N_ELEMENTS(track_columns),
                                   sizeof(ulm_track_row)};

static hid_t type_of(const ulm_column *column) {
    const hid_t types[] = {H5T_NATIVE_INT64, H5T_NATIVE_UINT8, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    return types[column->type];
}

static ulm_h5_shape shape_of(const ulm_column *column, size_t rows) {
    return column->width > 1 ? (ulm_h5_shape){2, {rows, column->width}} : (ulm_h5_shape){1, {rows}};
}

static size_t cell_size(const ulm_column *column) {
    return column->width * H5Tget_size(type_of(column));
}

ulm_status ulm_table_create(hid_t file, const ulm_table *table, size_t rows, ulm_error *err) {
    for (const ulm_column *c = table->columns; c < table->columns + table->n_columns; c++) {
        ULM_TRY(ulm_h5_put(file, c->name, type_of(c), shape_of(c, rows), NULL, err));
        if (c->unit)
            ULM_TRY(ulm_h5_set_text(file, c->name, "unit", c->unit, err));
    }
    return ULM_OK;
}

ulm_status ulm_table_write(hid_t file, const ulm_table *table, size_t first, const GArray *rows,
                           ulm_error *err) {
    for (size_t k = 0; k < table->n_columns && rows->len > 0; k++) {
        const ulm_column *c = &table->columns[k];
        const size_t cell = cell_size(c);
        g_autofree char *packed = g_malloc_n(rows->len, cell);
        for (size_t i = 0; i < rows->len; i++)
            memcpy(packed + i * cell, rows->data + i * table->row_size + c->offset, cell);
        ulm_h5 dataset = H5Dopen2(file, c->name, H5P_DEFAULT);
        const herr_t stored = ulm_h5_write_box(dataset, type_of(c), (hsize_t[]){first, 0},
                                               (hsize_t[]){rows->len, c->width}, packed);
        ULM_TRY(ulm_h5_finish(&dataset, ulm_h5_written(stored, err), err));
    }
    return ULM_OK;
}

ulm_status ulm_table_put(hid_t file, const ulm_table *table, const GArray *rows, ulm_error *err) {
    ULM_TRY(ulm_table_create(file, table, rows->len, err));
    return ulm_table_write(file, table, 0, rows, err);
}

size_t ulm_table_rows(hid_t file, const ulm_table *table) {
    return ulm_h5_shape_of(file, table->columns[0].name).size[0];
}

static ulm_status read_column(hid_t file, const ulm_table *table, const ulm_column *c, size_t first,
                              size_t count, char *rows, ulm_error *err) {
    const size_t cell = cell_size(c), total = ulm_table_rows(file, table);
    g_auto(ulm_h5) dataset = H5Dopen2(file, c->name, H5P_DEFAULT);
    if (dataset < 0)
        return c->optional ? ULM_OK : ulm_refuse(err, "/%s is missing", c->name);
    const ulm_h5_shape found = ulm_h5_shape_of(file, c->name), wanted = shape_of(c, total);
    if (found.rank != wanted.rank || memcmp(found.size, wanted.size, sizeof found.size) != 0)
        return ulm_refuse(err, "/%s must have %zu rows of %zu", c->name, total, c->width);
    g_autofree char *packed = g_malloc_n(count + 1, cell);
    if (count > 0 && ulm_h5_read_box(dataset, type_of(c), (hsize_t[]){first, 0},
                                     (hsize_t[]){count, c->width}, packed) < 0)
        return ulm_refuse(err, "cannot read /%s: %s", c->name, ulm_h5_cause());
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * table->row_size + c->offset, packed + i * cell, cell);
    return ULM_OK;
}

ulm_status ulm_table_read_part(hid_t file, const ulm_table *table, size_t first, size_t count,
                               GArray *rows, ulm_error *err) {
    const size_t before = rows->len;
    if (count > INT_MAX - before || (double)count * (double)table->row_size > ulm_machine_bytes())
        return ulm_refuse(err, "/%s has %zu rows, too many for memory", table->columns[0].name,
                          count);
    g_array_set_size(rows, (guint)(before + count));
    for (const ulm_column *c = table->columns; c < table->columns + table->n_columns; c++)
        ULM_TRY(read_column(file, table, c, first, count,
                            count ? rows->data + before * table->row_size : NULL, err));
    return ULM_OK;
}

ulm_status ulm_table_read(hid_t file, const ulm_table *table, GArray *rows, ulm_error *err) {
    return ulm_table_read_part(file, table, 0, ulm_table_rows(file, table), rows, err);
}

ulm_status ulm_table_load(const char *path, const ulm_table *table, GArray *rows, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &file, err));
    return ulm_error_at(ulm_table_read(file, table, rows, err), path, err);
}
