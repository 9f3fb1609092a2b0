/* VTK's XML formats, in SI: an image for each map, and the tracks as polylines. */
#include "export/output.h"
#include "export/pieces.h"
#include "export/planes.h"

#define VTK_FILE                                                                                   \
    "<?xml version=\"1.0\"?>\n<VTKFile version=\"1.0\" byte_order=\"LittleEndian\" "               \
    "header_type=\"UInt64\" "
#define APPENDED "<AppendedData encoding=\"raw\">\n_"
#define END "\n</AppendedData>\n</VTKFile>\n"

typedef struct {
    ulm_deflater *deflater;
    FILE *file;
    uint64_t *sizes; /* of the blocks so far, deflated */
} blocks;

static void write_block(void *context, const float *plane, size_t bytes) {
    blocks *b = context;
    *b->sizes++ = ulm_write_deflated(b->deflater, plane, bytes, b->file);
}

static void write_triple(FILE *file, const char *name, const double values[3]) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(file, " %s=\"", name);
    ULM_EACH_AXIS (k)
        fprintf(file, "%s%c", g_ascii_dtostr(digits, sizeof digits, values[k]), k < 2 ? ' ' : '"');
}

/* Each plane is a block. Their sizes come first in the file, and are filled in last. */
static ulm_status fill_image(FILE *file, const void *context, ulm_error *err) {
    const ulm_planes *planes = context;
    const ulm_quantity *q = planes->quantity;
    const int *size = planes->grid.size;
    g_autofree char *extent =
        g_strdup_printf("0 %d 0 %d 0 %d", size[0] - 1, size[1] - 1, size[2] - 1);
    fprintf(
        file,
        VTK_FILE
        "type=\"ImageData\" compressor=\"vtkZLibDataCompressor\">\n<ImageData WholeExtent=\"%s\"",
        extent);
    write_triple(file, "Origin", planes->grid.origin_m);
    write_triple(file, "Spacing", planes->grid.step_m);
    fprintf(
        file,
        ">\n<Piece Extent=\"%s\"><PointData %s=\"%s\">\n<DataArray type=\"Float32\" Name=\"%s\" "
        "NumberOfComponents=\"%zu\" format=\"appended\" offset=\"0\"/>\n"
        "</PointData></Piece></ImageData>\n" APPENDED,
        extent, q->components > 1 ? "Vectors" : "Scalars", q->name, q->name, q->components);
    const size_t length = 3 + (size_t)size[ULM_Z];
    const off_t start = ftello(file);
    g_autofree uint64_t *header = g_new0(uint64_t, length);
    g_auto(ulm_deflater) deflater = ulm_deflater_new(false);
    header[0] = (uint64_t)size[ULM_Z];
    header[1] = (uint64_t)size[0] * (uint64_t)size[1] * q->components * sizeof(float);
    fwrite(header, sizeof *header, length, file);
    ULM_TRY(ulm_each_plane(planes, ULM_ALL_COMPONENTS, write_block,
                           &(blocks){&deflater, file, header + 3}, err));
    fputs(END, file);
    fseeko(file, start, SEEK_SET);
    fwrite(header, sizeof *header, length, file);
    return ULM_OK;
}

enum { POSITION, VELOCITY, SPEED, TIME, TRACK, CONNECTIVITY, OFFSETS, ARRAYS };

static const struct {
    const char *before, *name, *type;
    size_t components, bytes; /* of a tuple */
} arrays[ARRAYS] = {
    {"<Points>\n", "position", "Float32", 3, 12},
    {"</Points>\n<PointData Scalars=\"speed\" Vectors=\"velocity\">\n", "velocity", "Float32", 3,
     12},
    {"", "speed", "Float32", 1, 4},
    {"", "time", "Float64", 1, 8},
    {"", "track", "Int64", 1, 8},
    {"</PointData>\n<Lines>\n", "connectivity", "Int64", 1, 8},
    {"", "offsets", "Int64", 1, 8},
};

/* The arrays grow side by side, each at its own place in the file. */
typedef struct {
    FILE *file;
    int64_t points, lines;
    off_t places[ARRAYS];
    GByteArray *waiting[ARRAYS];
} polylines;

static void count_line(void *context, const ulm_track_row *rows, size_t count,
                       const double *times_s) {
    (void)rows, (void)times_s;
    polylines *p = context;
    p->points += count > 1 ? (int64_t)count : 0;
    p->lines += count > 1;
}

static void flush(polylines *p) {
    for (size_t i = 0; i < ARRAYS; i++) {
        fseeko(p->file, p->places[i], SEEK_SET);
        if (p->waiting[i]->len > 0)
            p->places[i] += (off_t)fwrite(p->waiting[i]->data, 1, p->waiting[i]->len, p->file);
        g_byte_array_set_size(p->waiting[i], 0);
    }
}

static void put(polylines *p, size_t array, const void *tuple) {
    g_byte_array_append(p->waiting[array], tuple, (guint)arrays[array].bytes);
}

static void add_line(void *context, const ulm_track_row *rows, size_t count,
                     const double *times_s) {
    polylines *p = context;
    for (const ulm_track_row *row = rows; count > 1 && row < rows + count; row++, p->points++) {
        const double *at = row->position_m, *v = row->velocity_m_s;
        put(p, POSITION, (float[]){(float)at[0], (float)at[1], (float)at[2]});
        put(p, VELOCITY, (float[]){(float)v[0], (float)v[1], (float)v[2]});
        put(p, SPEED, &(float){(float)ulm_length(v)});
        put(p, TIME, &times_s[row->frame]);
        put(p, TRACK, &row->track);
        put(p, CONNECTIVITY, &p->points);
    }
    if (count > 1)
        put(p, OFFSETS, &p->points);
    if (p->waiting[POSITION]->len > 1 << 20)
        flush(p);
}

static ulm_status fill_tracks(FILE *file, const void *job, ulm_error *err) {
    polylines p = {file};
    ULM_TRY(ulm_each_piece(job, count_line, &p, err));
    fprintf(
        file,
        VTK_FILE
        "type=\"PolyData\">\n<PolyData><Piece NumberOfPoints=\"%lld\" NumberOfLines=\"%lld\">\n",
        (long long)p.points, (long long)p.lines);
    for (size_t i = 0, offset = 0; i < ARRAYS; i++) {
        const uint64_t bytes = (uint64_t)(i == OFFSETS ? p.lines : p.points) * arrays[i].bytes;
        fprintf(file,
                "%s<DataArray type=\"%s\" Name=\"%s\" NumberOfComponents=\"%zu\" "
                "format=\"appended\" offset=\"%zu\"/>\n",
                arrays[i].before, arrays[i].type, arrays[i].name, arrays[i].components, offset);
        p.places[i] = (off_t)offset;
        p.waiting[i] =
            g_byte_array_append(g_byte_array_new(), (const guint8 *)&bytes, sizeof bytes);
        offset += sizeof bytes + bytes;
    }
    fputs("</Lines>\n</Piece></PolyData>\n" APPENDED, file);
    for (size_t i = 0; i < ARRAYS; i++)
        p.places[i] += ftello(file);
    p.points = 0;
    const ulm_status status = ulm_each_piece(job, add_line, &p, err);
    flush(&p);
    fputs(END, file);
    for (size_t i = 0; i < ARRAYS; i++)
        g_byte_array_unref(p.waiting[i]);
    return status;
}

ulm_status ulm_export_vtk(const ulm_export_job *job, ulm_error *err) {
    for (const ulm_quantity *q = ulm_quantities; q->name; q++) {
        g_autofree char *name = g_strconcat(q->name, ".vti", NULL);
        ulm_planes planes;
        if (q->optional && !ulm_h5_has(job->result, q->dataset))
            continue;
        ULM_TRY(ulm_planes_of(job, q, &planes, err));
        ULM_TRY(ulm_export_file(job, name, fill_image, &planes, err));
    }
    return ulm_export_file(job, "tracks.vtp", fill_tracks, job, err);
}
