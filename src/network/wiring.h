/* Which sites a convolution joins. Sites are a sorted array of keys; a dense image is the case in
 * which every voxel has one. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** x, y, z and the frame, in 16 bits each from the lowest. Adding keys adds their coordinates. */
typedef uint64_t ulm_key;

enum { ULM_KEY_FRAME = 3 }; /* the axis after x, y and z */

static inline ulm_key ulm_key_of(int x, int y, int z, int frame) {
    return (ulm_key)x + ((ulm_key)y << 16) + ((ulm_key)z << 32) + ((ulm_key)frame << 48);
}

static inline int ulm_key_along(ulm_key key, int axis) {
    return (int)(key >> 16 * axis & 0xffff);
}

/** The index of the first site that is not below `key`. */
size_t ulm_first_site_from(const GArray *sites, ulm_key key);

/** Pairs `first` to `first + count - 1`, which share a tap and lie close together in memory. */
typedef struct {
    size_t tap, first, count;
} ulm_wire_run;

typedef struct {
    GArray *runs;
    GArray *from, *to; /* of uint32_t */
    size_t sources, targets;
} ulm_wiring;

/** A submanifold convolution: each site hears those within `reach` along x, y, z and time. Taps
 *  count with x fastest. */
ulm_wiring ulm_wire_neighbours(const GArray *sites, const int reach[4]);

/** One tap, from each site that is kept (all, if `keep` is NULL) to its place among those. */
ulm_wiring ulm_wire_kept(size_t sites, const bool *keep);

/** Eight taps, from each site to the one above it at half the resolution in space. */
ulm_wiring ulm_wire_coarser(const GArray *sites, GArray *coarse_sites);

/** The same wires from the other end. It borrows them. */
static inline ulm_wiring ulm_wiring_reversed(const ulm_wiring *w) {
    return (ulm_wiring){w->runs, w->to, w->from, w->targets, w->sources};
}

size_t ulm_wiring_bytes(const ulm_wiring *wiring);
void ulm_wiring_clear(ulm_wiring *wiring);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_wiring, ulm_wiring_clear)
