#include "formats/brick_maps.h"

#include <libdeflate.h>
#include <string.h>

typedef struct {
    int low[3];
    uint32_t map, bytes;
} chunk_header;

ulm_status ulm_brick_map_create(hid_t file, const ulm_brick_map *map, const ulm_grid *grid,
                                ulm_error *err) {
    const int rank = map->components > 1 ? 4 : 3;
    const hsize_t chunk[4] = {ULM_BRICK_EDGE, ULM_BRICK_EDGE, ULM_BRICK_EDGE, 3};
    hsize_t size[4] = {0, 0, 0, 3}, most[4] = {0, 0, 0, 3};
    ULM_EACH_AXIS (k) {
        size[2 - k] = (hsize_t)grid->size[k];
        most[2 - k] = MAX(size[2 - k], ULM_BRICK_EDGE);
    }
    g_auto(ulm_h5) space = H5Screate_simple(rank, size, most),
                   layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(layout, rank, chunk);
    H5Pset_deflate(layout, 1);
    g_auto(ulm_h5) dataset =
        H5Dcreate2(file, map->name, map->is_count ? H5T_NATIVE_UINT32 : H5T_NATIVE_FLOAT, space,
                   H5P_DEFAULT, layout, H5P_DEFAULT);
    ULM_TRY(ulm_h5_written(dataset, err));
    return ulm_h5_set_text(dataset, ".", "unit", map->unit, err);
}

ulm_brick_packer *ulm_brick_packer_new(void) {
    return libdeflate_alloc_compressor(1);
}

void ulm_brick_packer_free(ulm_brick_packer *packer) {
    libdeflate_free_compressor(packer);
}

void ulm_pack_chunk(ulm_brick_packer *packer, const ulm_brick_map *maps, uint32_t map,
                    const int low[3], const void *brick, GArray *packed) {
    char deflated[sizeof(ulm_brick)]; /* larger than any one map's worst case */
    const size_t bytes = libdeflate_zlib_compress(
        packer, (const char *)brick + maps[map].offset,
        ULM_BRICK_VOXELS * maps[map].components * sizeof(float), deflated, sizeof deflated);
    const chunk_header header = {{low[0], low[1], low[2]}, map, (uint32_t)bytes};
    g_array_append_vals(packed, &header, sizeof header);
    g_array_append_vals(packed, deflated, header.bytes);
}

ulm_status ulm_put_chunks(hid_t file, const ulm_brick_map *maps, size_t count, const GArray *packed,
                          ulm_error *err) {
    g_autofree ulm_h5 *datasets = g_new0(ulm_h5, count);
    for (size_t map = 0; map < count; map++)
        datasets[map] = H5Dopen2(file, maps[map].name, H5P_DEFAULT);
    ulm_status status = ULM_OK;
    chunk_header header;
    for (size_t at = 0; at < packed->len && status == ULM_OK; at += sizeof header + header.bytes) {
        memcpy(&header, packed->data + at, sizeof header);
        const hsize_t corner[4] = {(hsize_t)header.low[2], (hsize_t)header.low[1],
                                   (hsize_t)header.low[0]};
        status = ulm_h5_written(H5Dwrite_chunk(datasets[header.map], H5P_DEFAULT, 0, corner,
                                               header.bytes, packed->data + at + sizeof header),
                                err);
    }
    for (size_t map = 0; map < count; map++)
        status = ulm_h5_finish(&datasets[map], status, err);
    return status;
}
