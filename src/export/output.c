#include "export/output.h"

#include <libdeflate.h>
#include <string.h>

ulm_status ulm_export_file(const ulm_export_job *job, const char *name, ulm_file_filler *fill,
                           const void *context, ulm_error *err) {
    g_autofree char *path = g_build_filename(job->folder, name, NULL);
    ULM_TRY(ulm_write_file(path, fill, context, err));
    ulm_say(job->listener, "wrote %s", path);
    return ULM_OK;
}

ulm_deflater ulm_deflater_new(bool as_gzip) {
    return (ulm_deflater){libdeflate_alloc_compressor(1), as_gzip, g_byte_array_new(), 0};
}

void ulm_deflater_clear(ulm_deflater *deflater) {
    libdeflate_free_compressor(deflater->compressor);
    g_byte_array_unref(deflater->packed);
}

size_t ulm_write_deflated(ulm_deflater *d, const void *data, size_t bytes, FILE *file) {
    const char *values = data;
    const bool silent = values[0] == 0 && memcmp(values, values + 1, bytes - 1) == 0;
    if (!silent || d->zeros != bytes) {
        g_byte_array_set_size(d->packed,
                              (guint)libdeflate_gzip_compress_bound(d->compressor, bytes));
        const size_t packed = (d->as_gzip ? libdeflate_gzip_compress : libdeflate_zlib_compress)(
            d->compressor, data, bytes, d->packed->data, d->packed->len);
        g_byte_array_set_size(d->packed, (guint)packed);
        d->zeros = silent ? bytes : 0;
    }
    return fwrite(d->packed->data, 1, d->packed->len, file);
}
