/* MRtrix's streamlines, in millimetres, which lie over the NIfTI maps. */
#include "export/output.h"
#include "export/pieces.h"

typedef struct {
    FILE *file;
    size_t count;
} streamlines;

static void write_point(FILE *file, double x_mm, double y_mm, double z_mm) {
    fwrite((float[]){(float)x_mm, (float)y_mm, (float)z_mm}, sizeof(float), 3, file);
}

static void write_streamline(void *context, const ulm_track_row *rows, size_t count,
                             const double *times_s) {
    (void)times_s;
    streamlines *s = context;
    for (const ulm_track_row *row = rows; row < rows + count; row++)
        write_point(s->file, 1e3 * row->position_m[0], 1e3 * row->position_m[1],
                    1e3 * row->position_m[2]);
    write_point(s->file, NAN, NAN, NAN);
    s->count++;
}

/* Always 68 bytes long. */
static void write_header(const streamlines *s) {
    fseeko(s->file, 0, SEEK_SET);
    fprintf(s->file, "mrtrix tracks\ncount: %011zu\ndatatype: Float32LE\nfile: . 68\nEND\n",
            s->count);
}

static ulm_status fill(FILE *file, const void *job, ulm_error *err) {
    streamlines s = {file, 0};
    write_header(&s);
    ULM_TRY(ulm_each_piece(job, write_streamline, &s, err));
    write_point(file, INFINITY, INFINITY, INFINITY);
    write_header(&s);
    return ULM_OK;
}

ulm_status ulm_export_tck(const ulm_export_job *job, ulm_error *err) {
    return ulm_export_file(job, "tracks.tck", fill, job, err);
}
