#include "pipeline/result_writer.h"

#include "base/memory.h"

enum { BYTES_PER_ROUND = 32 << 20 }; /* from all ranks together */

/* Stops early after the last brick. */
static ulm_status pack_bricks(ulm_map *map, const ulm_rate_source *rates, guint bytes,
                              GArray *packed, ulm_projections *projections, ulm_error *err) {
    g_autoptr(ulm_brick_packer) packer = ulm_brick_packer_new();
    g_autofree ulm_brick *brick = g_new(ulm_brick, 1);
    g_autofree float *rates_hz = rates ? g_new(float, ULM_BRICK_VOXELS) : NULL;
    for (bool found = true; packed->len < bytes;) {
        ULM_TRY(ulm_map_next_brick(map, brick, &found, err));
        if (!found)
            break;
        if (rates)
            rates->fill(rates->context, brick, rates_hz);
        ulm_brick_pack(packer, brick, rates_hz, packed);
        ulm_projections_add(projections, brick);
    }
    return ULM_OK;
}

ulm_status ulm_write_maps(MPI_Comm comm, ulm_map *map, const ulm_rate_source *rates, hid_t file,
                          ulm_projections *projections, ulm_error *err) {
    const guint my_bytes = MAX(BYTES_PER_ROUND / (guint)ulm_ranks(comm), 1);
    g_autoptr(GArray) packed = ULM_ARRAY(char);
    for (double unfinished = 1; unfinished > 0; ulm_sum(comm, &unfinished, 1)) {
        g_array_set_size(packed, 0);
        ULM_TRY(ulm_agree(comm, pack_bricks(map, rates, my_bytes, packed, projections, err), err));
        unfinished = packed->len >= my_bytes;
        ulm_gather(comm, packed);
        ULM_SPEND_ON(ULM_STORING);
        ULM_TRY(
            ulm_agree(comm, file >= 0 ? ulm_result_put_bricks(file, packed, err) : ULM_OK, err));
    }
    ulm_projections_sum(projections, comm);
    return ULM_OK;
}

ulm_status ulm_write_header(MPI_Comm comm, ulm_timer *timer, ulm_result_header *header, hid_t file,
                            ulm_error *err) {
    ulm_lap(timer, ULM_STAGE_WRITE);
    g_array_append_vals(header->records, &(ulm_rank_record){*timer, ulm_peak_bytes()}, 1);
    ulm_gather(comm, header->records);
    return ulm_agree(comm, file >= 0 ? ulm_result_sign(file, header, err) : ULM_OK, err);
}
