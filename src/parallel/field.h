/* One ensemble's volumes, spread over a team: each rank holds every frame of its blocks' cores. */
#pragma once
#include "base/scratch.h"
#include "parallel/blocks.h"
#include "parallel/world.h"

typedef struct {
    MPI_Comm comm;
    ulm_blocks blocks;
    size_t frames, components;
    ulm_volumes *held; /* this rank's blocks, which are consecutive */
    size_t first_held, n_held;
    float complex **on_host, **on_gpu; /* each one's room; NULL on a GPU that has none for it */
    float complex *outbox;             /* a batch of the other ranks' blocks */
    float complex **spare;             /* see ulm_field_spare() */
    size_t most_frames;
    ulm_scratch *scratch; /* holds the blocks; or NULL, if memory does */
} ulm_field;

/** Room for ensembles of up to `most_frames`. Takes `scratch`, which may be NULL. */
ulm_field ulm_field_new(MPI_Comm team, const ulm_blocks *blocks, size_t most_frames,
                        size_t components, ulm_scratch *scratch);
void ulm_field_clear(ulm_field *field);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_field, ulm_field_clear)

enum { ULM_VISIT_FRAMES = 16 };

static inline size_t ulm_spare_frames(size_t frames) {
    return MAX(ULM_VISIT_FRAMES, frames / 8);
}

/** Room for so many more volumes of a held block, on the host, for one user at a time. */
float complex *ulm_field_spare(const ulm_field *field, size_t held);

/** Finds room on the GPU for as many blocks as `bytes` allow. */
void ulm_field_reserve_gpu(ulm_field *field, size_t most_frames, double bytes);

/** Moves the blocks that have room on the GPU there or back; their values too, if `copy`. */
void ulm_field_move(ulm_field *field, bool to_gpu, bool copy);

/** Frames `first` to `first + count - 1`. */
typedef struct {
    size_t first, count;
} ulm_frames;

/** Frames are made in rounds, in which each rank takes a batch of at most `most` of them. Batches
 *  are whole vectors of frames, and as equal as can be. */
typedef struct {
    size_t frames, rounds, ranks;
} ulm_schedule;

ulm_schedule ulm_schedule_frames(size_t frames, size_t most, int ranks);
ulm_frames ulm_batch_of(const ulm_schedule *schedule, size_t round, int rank);

/** Writes some frames of the ensemble to each of the targets, which together cover the grid. */
typedef ulm_status ulm_frame_maker(void *context, ulm_frames batch, const ulm_volumes *targets,
                                   size_t n_targets, ulm_error *err);

/** Starts a new ensemble. Each rank makes whole frames, so it reads only its own share of the
 *  recording, and sends every block to its owner. `batch_frames` never changes. Collective. */
ulm_status ulm_field_fill(ulm_field *field, size_t frames, size_t batch_frames,
                          ulm_frame_maker *make, void *context, ulm_error *err);

/** Part of a block's core or halo in one frame: the voxels `part` of an array that holds `box`. */
typedef struct {
    const float complex *iq;
    ulm_box box, part;
    bool on_gpu;
} ulm_piece;

typedef void ulm_block_visitor(void *context, size_t block, size_t frame, const ulm_piece *pieces,
                               size_t n_pieces);

/** Shows the first component of each held block with its halo, in `count` evenly spread frames (or
 *  in all, if there are no more). It shows ULM_VISIT_FRAMES of each block in turn, and then reads
 *  those no more. Collective. */
void ulm_field_visit(const ulm_field *field, size_t count, ulm_block_visitor *visit, void *context);

/** The same for the sum of the components, which must be on the host. Uses the spare room. */
void ulm_field_visit_sum(const ulm_field *field, size_t count, ulm_block_visitor *visit,
                         void *context);

/** Sets `out` to the sum of a frame's first `count` components. */
void ulm_add_components(const ulm_volumes *volumes, size_t frame, size_t count, float complex *out);

/** Frame `index` of `count` evenly spread ones. */
static inline size_t ulm_spread_frame(const ulm_field *field, size_t index, size_t count) {
    return ulm_share(field->frames, 2 * index + 1, 2 * count);
}
