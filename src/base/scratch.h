/* Room on disk for what does not fit in memory. It has no name, so it goes when the process does.
 */
#pragma once
#include "base/error.h"

#include <glib.h>

/** Gives an open file's descriptor. */
ulm_status ulm_scratch_file(const char *folder, int *descriptor, ulm_error *err);

/** A file that is used as memory, of which about this much is resident at any time. */
typedef struct ulm_scratch ulm_scratch;
#define ULM_SCRATCH_RESIDENT_BYTES 3e8

ulm_status ulm_scratch_open(const char *folder, size_t bytes, ulm_scratch **scratch,
                            ulm_error *err);
void ulm_scratch_free(ulm_scratch *scratch);

/** The next so many bytes, as ulm_buffer() would give them. Each takes up to a page more. */
void *ulm_scratch_take(ulm_scratch *scratch, size_t bytes);

enum { ULM_SCRATCH_PAGE = 4096 };

/** The free space where the folder is, or would be made. */
double ulm_free_disk_bytes(const char *folder);
