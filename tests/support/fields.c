#include "support/fields.h"

typedef struct {
    voxel_formula *formula;
    const void *context;
} recipe;

static ulm_status make(void *context, ulm_frames batch, const ulm_volumes *targets,
                       size_t n_targets, ulm_error *err) {
    (void)err;
    const recipe *r = context;
    for (const ulm_volumes *t = targets; t < targets + n_targets; t++)
        for (size_t f = 0; f < batch.count; f++)
            ULM_EACH_ROW (t->box, y, z)
                for (int x = t->box.low[ULM_X]; x < t->box.low[ULM_X] + t->box.size[ULM_X]; x++)
                    ulm_volume(t, f, 0)[ulm_box_index(t->box, x, y, z)] =
                        (float complex)r->formula(r->context, batch.first + f, (int[]){x, y, z});
    return ULM_OK;
}

ulm_field field_of(MPI_Comm team, const ulm_blocks *blocks, size_t frames, voxel_formula *formula,
                   const void *context) {
    ulm_field field = ulm_field_new(team, blocks, frames, 1, NULL);
    ulm_error err;
    cr_expect_eq(ulm_field_fill(&field, frames, 16, make, &(recipe){formula, context}, &err),
                 ULM_OK);
    return field;
}

double complex noise_at(size_t frame, const int voxel[3]) {
    ulm_random random = ulm_random_stream(frame, (uint64_t)voxel[0] | (uint64_t)voxel[1] << 20 |
                                                     (uint64_t)voxel[2] << 40);
    return random_complex(&random);
}
