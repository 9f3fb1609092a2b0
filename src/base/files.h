/* A file gets its name only once it is whole, so a failed or killed job leaves no partial one. */
#pragma once
#include "base/error.h"

#include <stdio.h>

ulm_status ulm_make_folder(const char *path, ulm_error *err);

/** A path from the settings, taken as it stands and not as a pattern; released with g_free(). */
char *ulm_literal_path(const char *pattern);

/** A name beside `path` that no other job uses; released with g_free(). */
char *ulm_draft_path(const char *path);

/** Renames the draft to `path` if `status` is ULM_OK, else removes it. Returns the outcome. */
ulm_status ulm_publish(const char *draft, const char *path, ulm_status status, ulm_error *err);

ulm_status ulm_write_text(const char *path, const char *text, ulm_error *err);

/** Writes to the stream; its errors are checked afterwards. */
typedef ulm_status ulm_file_filler(FILE *file, const void *context, ulm_error *err);
ulm_status ulm_write_file(const char *path, ulm_file_filler *fill, const void *context,
                          ulm_error *err);

/** CSV cells, each after a comma: with a point whatever the locale, and empty unless finite. */
void ulm_write_cells(FILE *file, const char *format, const double *numbers, size_t count);

bool ulm_is_same_file(const char *path, const char *other);

/** A run's folder stands for its result. Released with g_free(). */
char *ulm_result_path(const char *file_or_folder);

/** Removes the drafts that killed jobs left in a folder: those that nothing has written to for
 * long. */
void ulm_remove_old_drafts(const char *folder);
