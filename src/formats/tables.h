/* Arrays of structs, stored as one HDF5 dataset per column. */
#pragma once
#include "base/points.h"
#include "storage/h5.h"

typedef enum {
    ULM_COLUMN_INT64,
    ULM_COLUMN_UINT8,
    ULM_COLUMN_FLOAT32,
    ULM_COLUMN_FLOAT64
} ulm_column_type;

typedef struct {
    const char *name; /* the dataset's path */
    ulm_column_type type;
    size_t width, offset;
    const char *unit; /* or NULL */
    bool optional;    /* reads as zeros if absent */
} ulm_column;

typedef struct {
    const ulm_column *columns;
    size_t n_columns, row_size;
} ulm_table;

extern const ulm_table ulm_point_table;  /* of ulm_point */
extern const ulm_table ulm_motion_table; /* of ulm_frame_motion */
extern const ulm_table ulm_track_table;  /* of ulm_track_row */

ulm_status ulm_table_create(hid_t file, const ulm_table *table, size_t rows, ulm_error *err);
ulm_status ulm_table_write(hid_t file, const ulm_table *table, size_t first, const GArray *rows,
                           ulm_error *err);

/** Creates the table and writes all of it. */
ulm_status ulm_table_put(hid_t file, const ulm_table *table, const GArray *rows, ulm_error *err);

size_t ulm_table_rows(hid_t file, const ulm_table *table);

/** Appends the whole table to `rows`. */
ulm_status ulm_table_read(hid_t file, const ulm_table *table, GArray *rows, ulm_error *err);

ulm_status ulm_table_read_part(hid_t file, const ulm_table *table, size_t first, size_t count,
                               GArray *rows, ulm_error *err);

/** The whole table, from a path. */
ulm_status ulm_table_load(const char *path, const ulm_table *table, GArray *rows, ulm_error *err);
