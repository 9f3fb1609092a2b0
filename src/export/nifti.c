/* NIfTI-1, in millimetres. Each plane is a gzip member of its own, which any gzip reader joins. */
#include "storage/nifti.h"
#include "export/output.h"
#include "export/planes.h"

typedef struct {
    ulm_deflater *deflater;
    FILE *file;
} stream;

static void write_plane(void *context, const float *plane, size_t bytes) {
    const stream *s = context;
    ulm_write_deflated(s->deflater, plane, bytes, s->file);
}

static ulm_status fill(FILE *file, const void *context, ulm_error *err) {
    const ulm_planes *planes = context;
    const ulm_quantity *q = planes->quantity;
    g_autofree char *description = g_strdup_printf("vasculum: %s, in %s", q->name, q->unit);
    const ulm_nifti1_header header = ulm_nifti_header(&planes->grid, q->components, description);
    g_auto(ulm_deflater) deflater = ulm_deflater_new(true);
    ulm_write_deflated(&deflater, &header, sizeof header, file);
    for (int c = 0; c < (int)planes->quantity->components; c++)
        ULM_TRY(ulm_each_plane(planes, c, write_plane, &(stream){&deflater, file}, err));
    return ULM_OK;
}

ulm_status ulm_export_nifti(const ulm_export_job *job, ulm_error *err) {
    for (const ulm_quantity *q = ulm_quantities; q->name; q++) {
        g_autofree char *name = g_strconcat(q->name, ".nii.gz", NULL);
        ulm_planes planes;
        if (q->optional && !ulm_h5_has(job->result, q->dataset))
            continue;
        ULM_TRY(ulm_planes_of(job, q, &planes, err));
        ULM_EACH_AXIS (k)
            if (planes.grid.size[k] > INT16_MAX)
                return ulm_refuse(err,
                                  "%d voxels along %c are more than NIfTI-1 holds: choose a region "
                                  "or a map.step_um",
                                  planes.grid.size[k], 'x' + k);
        ULM_TRY(ulm_export_file(job, name, fill, &planes, err));
    }
    return ULM_OK;
}
