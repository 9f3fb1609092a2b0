/* The files that an export writes. Each gets its name only once it is whole. */
#pragma once
#include "base/files.h"
#include "export/export.h"

ulm_status ulm_export_file(const ulm_export_job *job, const char *name, ulm_file_filler *fill,
                           const void *context, ulm_error *err);

/** Deflates planes of floats, each on its own. Nearly all of a map's are empty, and cost nothing.
 */
typedef struct {
    struct libdeflate_compressor *compressor;
    bool as_gzip; /* else zlib */
    GByteArray *packed;
    size_t zeros; /* the bytes of silence that `packed` holds, if it holds that */
} ulm_deflater;

ulm_deflater ulm_deflater_new(bool as_gzip);
void ulm_deflater_clear(ulm_deflater *deflater);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_deflater, ulm_deflater_clear)

/** Returns the bytes written. */
size_t ulm_write_deflated(ulm_deflater *deflater, const void *data, size_t bytes, FILE *file);
