/* Decoders for the compressions that h5py and zea use. Distributions build their plug-ins only for
 * serial HDF5, if at all. */
#include "storage/h5.h"

#include <blosc.h>
#include <lzf.h>

static size_t replace(void **buffer, size_t *capacity, void *plain, size_t room, size_t bytes) {
    H5free_memory(bytes ? *buffer : plain);
    if (bytes) {
        *buffer = plain;
        *capacity = room;
    }
    return bytes;
}

static size_t decode_blosc(unsigned flags, size_t n_values, const unsigned values[], size_t bytes,
                           size_t *capacity, void **buffer) {
    (void)flags, (void)n_values, (void)values;
    size_t room = 0;
    if (blosc_cbuffer_validate(*buffer, bytes, &room) != 0)
        return 0;
    void *plain = H5allocate_memory(room, false);
    const int made = plain ? blosc_decompress_ctx(*buffer, plain, room, 1) : 0;
    return replace(buffer, capacity, plain, room, (size_t)MAX(made, 0));
}

/* The filter's third value is the size of a chunk. */
static size_t decode_lzf(unsigned flags, size_t n_values, const unsigned values[], size_t bytes,
                         size_t *capacity, void **buffer) {
    (void)flags;
    const unsigned room = n_values > 2 ? values[2] : 0;
    void *plain = H5allocate_memory(room, false);
    return replace(buffer, capacity, plain, room,
                   plain ? lzf_decompress(*buffer, (unsigned)bytes, plain, room) : 0);
}

void ulm_h5_add_filters(void) {
    const H5Z_class2_t filters[] = {
        {H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", NULL, NULL, decode_lzf},
        {H5Z_CLASS_T_VERS, 32001, 0, 1, "blosc", NULL, NULL, decode_blosc},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        H5Zregister(&filters[i]);
}
