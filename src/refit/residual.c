/* The clutter filter should have fitted the tissue to the volumes less the bubbles. Now that the
 * bubbles are known, what is left along the tissue's vectors shows its error. */
#include "refit/residual.h"

#include "base/memory.h"
#include "localize/search.h"

#include <cblas.h>

enum { BATCH = ULM_VISIT_FRAMES / 2 };

typedef struct {
    const ulm_stage_set *set;
    ulm_whitener *whitener;
    const ulm_bead *beads;
    ulm_bead_index index;
    /* Some of the tissue's, whose shares the spare room holds: (vector, voxel). */
    ulm_tissue vectors;
    float complex *batch; /* of one block: (frame, voxel) */
    ulm_sites sites;
    GArray *found, *spots;
} searcher;

static void add_shares(const searcher *s, size_t block, size_t frame) {
    const ulm_field *field = s->set->field;
    const ulm_canvas *canvas = &s->whitener->canvas;
    const ulm_box core = field->held[block - field->first_held].box;
    const size_t voxels = ulm_box_voxels(core), place = frame % BATCH;
    ulm_canvas_copy_out(canvas, s->whitener->volume, core, s->batch + place * voxels);
    if (place + 1 == BATCH || frame + 1 == field->frames)
        cblas_cgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)voxels, (int)s->vectors.count,
                    (int)place + 1, &(float complex){1}, s->batch, (int)voxels,
                    s->vectors.vectors + frame - place, (int)field->frames,
                    &(float complex){frame > place},
                    ulm_field_spare(field, block - field->first_held), (int)voxels);
}

static void subtract_beads(const searcher *s, int frame) {
    const ulm_psf *psf = &s->set->like.calibration->psf;
    const ulm_canvas *canvas = &s->whitener->canvas;
    const int top = canvas->box.low[ULM_Z], reach = -psf->canvas.box.low[ULM_Z];
    ULM_EACH_BEAD (e, &s->index, frame, top - reach, top + canvas->box.size[ULM_Z] + reach) {
        double at[3];
        ulm_widen(e->at, at);
        ulm_psf_draw(psf, ulm_psf_at(psf, at), at, -s->beads[e->bead].amplitude,
                     s->spots ? 1.3F : 2, canvas, s->whitener->volume);
    }
}

static void visit(void *context, size_t block, size_t frame_index, const ulm_piece *pieces,
                  size_t n_pieces) {
    searcher *s = context;
    ulm_whitener *w = s->whitener;
    ulm_whiten(w, block, frame_index, pieces, n_pieces);
    subtract_beads(s, (int)frame_index);
    if (s->vectors.count > 0)
        add_shares(s, block, frame_index);
    if (!s->spots)
        return;
    ulm_frame frame = s->set->like;
    frame.sites = &s->sites;
    frame.volume = w->volume;
    if (frame_index % ULM_VISIT_FRAMES == 0) /* every voxel of a new block, to look for peaks in */
        ulm_sites_select(&s->sites, &w->canvas, w->volume, -1);
    ulm_locate_by_quick_fit(&frame, g_array_set_size(s->found, 0));
    for (guint i = 0; i < s->found->len; i++) {
        ulm_spot spot = g_array_index(s->found, ulm_spot, i);
        spot.frame = (int)frame_index;
        if (ulm_spot_is_ours(&spot, ulm_block_core(&w->field->blocks, block),
                             &frame.calibration->imaging.grid))
            g_array_append_val(s->spots, spot);
    }
}

static void subtract_shares(const searcher *s, const float complex *shares,
                            const ulm_volumes *block) {
    const int voxels = (int)ulm_box_voxels(block->box), frames = (int)block->frames, cached = 4096;
    for (int first = 0; first < voxels; first += cached)
        cblas_cgemm(CblasColMajor, CblasNoTrans, CblasConjTrans, MIN(cached, voxels - first),
                    frames, (int)s->vectors.count, &(float complex){-1}, shares + first, voxels,
                    s->vectors.vectors, frames, &(float complex){1}, block->iq + first, voxels);
}

void ulm_search_residual(const ulm_stage_set *set, ulm_whitener *whitener, const ulm_paths *paths,
                         GArray *spots) {
    const ulm_field *field = set->field;
    size_t most_voxels = 0;
    for (size_t b = 0; b < field->n_held; b++)
        most_voxels = MAX(most_voxels, ulm_box_voxels(field->held[b].box));
    searcher s = {set,
                  whitener,
                  ULM_ITEMS(paths->beads, ulm_bead),
                  ulm_index_beads(paths, field),
                  {0},
                  ulm_buffer(BATCH * most_voxels, sizeof(float complex)),
                  ulm_sites_new(whitener->canvas.length),
                  ULM_ARRAY(ulm_spot),
                  spots};
    /* The vectors are orthogonal, so they can be taken a few at a time. The search waits for the
     * last. */
    const size_t room = ulm_spare_frames(field->frames), rank = set->tissue->count;
    for (size_t first = 0; first < MAX(rank, 1); first += room) {
        s.vectors =
            (ulm_tissue){MIN(room, rank - first), set->tissue->vectors + first * field->frames};
        s.spots = first + room >= rank ? spots : NULL;
        ulm_field_visit(field, field->frames, visit, &s);
        for (size_t b = 0; s.vectors.count > 0 && b < field->n_held; b++)
            subtract_shares(&s, ulm_field_spare(field, b), &field->held[b]);
    }
    ulm_bead_index_clear(&s.index);
    ulm_sites_clear(&s.sites);
    g_array_unref(s.found);
    g_free(s.batch);
}
