/* Brings each block its halo. Only cores are stored, so halos cost neither memory nor beamforming.
 */
#include "base/memory.h"
#include "base/points.h"
#include "gpu/gpu.h"
#include "parallel/field.h"

/* The part of one block's core that another block, or the same one, needs. */
typedef struct {
    size_t from, to;
    int from_rank, to_rank;
    ulm_box part;
    float complex *buffer; /* NULL if both blocks are ours */
} border;

static GArray *find_borders(const ulm_field *field) {
    const ulm_blocks *blocks = &field->blocks;
    const int me = ulm_rank(field->comm), ranks = ulm_ranks(field->comm);
    GArray *borders = ULM_ARRAY(border);
    for (size_t to = 0; to < blocks->count; to++)
        for (size_t from = 0; from < blocks->count; from++) {
            border b = {.from = from,
                        .to = to,
                        .from_rank = ulm_block_owner(blocks, from, ranks),
                        .to_rank = ulm_block_owner(blocks, to, ranks)};
            if (b.from_rank != me && b.to_rank != me)
                continue;
            b.part = ulm_box_overlap(ulm_block_core(blocks, from), ulm_block_extent(blocks, to));
            if (ulm_box_voxels(b.part) == 0)
                continue;
            if (b.from_rank != b.to_rank)
                b.buffer =
                    ulm_buffer(ULM_VISIT_FRAMES * ulm_box_voxels(b.part), sizeof(float complex));
            g_array_append_val(borders, b);
        }
    return borders;
}

/* Both ends list their borders in one order, so messages match without tags. */
static void exchange(const ulm_field *field, const GArray *borders, const size_t *frames,
                     size_t count) {
    g_autofree MPI_Request *requests = g_new(MPI_Request, borders->len + 1);
    int pending = 0;
    ULM_EXCHANGE(field->comm, 0);
    for (guint i = 0; i < borders->len; i++) {
        const border *b = &g_array_index(borders, border, i);
        const size_t voxels = ulm_box_voxels(b->part);
        if (!b->buffer)
            continue;
        if (b->to_rank == ulm_rank(field->comm)) {
            MPI_Irecv(b->buffer, (int)(count * voxels), MPI_C_FLOAT_COMPLEX, b->from_rank, 0,
                      field->comm, &requests[pending++]);
            continue;
        }
        const ulm_volumes *held = &field->held[b->from - field->first_held];
        for (size_t f = 0; f < count; f++) {
            const ulm_volumes frame = ulm_volumes_part(held, frames[f], 1),
                              packed = {b->buffer + f * voxels, b->part, 1, 1};
            if (held->on_gpu)
                ulm_gpu_copy(b->part, &frame, &packed);
            else
                ulm_box_copy(b->part, frame.iq, held->box, packed.iq, b->part);
        }
        ulm_count_sent((double)(count * voxels * sizeof *b->buffer));
        MPI_Isend(b->buffer, (int)(count * voxels), MPI_C_FLOAT_COMPLEX, b->to_rank, 0, field->comm,
                  &requests[pending++]);
    }
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
}

static size_t list_pieces(const ulm_field *field, const GArray *borders, size_t block, size_t frame,
                          size_t place_in_buffer, ulm_piece *pieces) {
    size_t count = 0;
    for (guint i = 0; i < borders->len; i++) {
        const border *b = &g_array_index(borders, border, i);
        if (b->to != block)
            continue;
        if (b->buffer) {
            const float complex *iq = b->buffer + place_in_buffer * ulm_box_voxels(b->part);
            pieces[count++] = (ulm_piece){iq, b->part, b->part};
        } else {
            const ulm_volumes *held = &field->held[b->from - field->first_held];
            pieces[count++] =
                (ulm_piece){ulm_volume(held, frame, 0), held->box, b->part, held->on_gpu};
        }
    }
    return count;
}

void ulm_add_components(const ulm_volumes *volumes, size_t frame, size_t count,
                        float complex *out) {
    const size_t voxels = ulm_box_voxels(volumes->box);
    memcpy(out, ulm_volume(volumes, frame, 0), voxels * sizeof *out);
    for (size_t c = 1; c < count; c++) {
        const float complex *component = ulm_volume(volumes, frame, c);
        for (size_t v = 0; v < voxels; v++)
            out[v] += component[v];
    }
}

/* `sums` holds a batch of the field's summed frames, or is NULL. */
static void visit_frames(const ulm_field *field, const ulm_field *sums, size_t count,
                         ulm_block_visitor *visit, void *context) {
    const ulm_field *shown = sums ? sums : field;
    g_autoptr(GArray) borders = find_borders(field);
    g_autofree ulm_piece *pieces = g_new(ulm_piece, borders->len + 1);
    count = MIN(count, field->frames);
    for (size_t first = 0; first < count; first += ULM_VISIT_FRAMES) {
        size_t frames[ULM_VISIT_FRAMES], places[ULM_VISIT_FRAMES];
        const size_t now = MIN(ULM_VISIT_FRAMES, count - first);
        for (size_t f = 0; f < now; f++) {
            frames[f] = ulm_spread_frame(field, first + f, count);
            places[f] = sums ? f : frames[f];
            for (size_t i = 0; sums && i < field->n_held; i++)
                ulm_add_components(&field->held[i], frames[f], field->components,
                                   ulm_volume(&sums->held[i], f, 0));
        }
        exchange(shown, borders, places, now);
        for (size_t block = field->first_held; block < field->first_held + field->n_held; block++)
            for (size_t f = 0; f < now; f++)
                visit(context, block, frames[f], pieces,
                      list_pieces(shown, borders, block, places[f], f, pieces));
    }
    for (guint i = 0; i < borders->len; i++)
        g_free(g_array_index(borders, border, i).buffer);
}

void ulm_field_visit(const ulm_field *field, size_t count, ulm_block_visitor *visit,
                     void *context) {
    visit_frames(field, NULL, count, visit, context);
}

void ulm_field_visit_sum(const ulm_field *field, size_t count, ulm_block_visitor *visit,
                         void *context) {
    g_autofree ulm_volumes *held = g_new0(ulm_volumes, field->n_held + 1);
    ulm_field sums = *field;
    sums.held = held;
    for (size_t i = 0; i < field->n_held; i++)
        held[i] = (ulm_volumes){ulm_field_spare(field, i), field->held[i].box, ULM_VISIT_FRAMES, 1};
    visit_frames(field, &sums, count, visit, context);
}
