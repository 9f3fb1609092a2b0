/* Registers pairs of frames, patch by patch, and measures how alike their speckle is. */
#pragma once
#include "sweep/speckle.h"

/** One patch of a link's later frame, found in its earlier one. */
typedef struct {
    float peak;      /* the correlation there; NaN if it was not found */
    float shift[2];  /* in pixels */
    float volume[9]; /* the correlations at the whole shifts around it, x fastest */
    float noise;     /* how much of -ln(peak) is thought to be noise */
    float likeness;  /* the correlation that the distance alone would leave */
    float doubt;     /* its variance, beyond that of clean speckle */
} ulm_sighting;

typedef struct {
    size_t earlier, later;
    double slide[3]; /* in the plane: pixels along x and z, and radians */
    double peak;     /* the mean over the patches */
    double found;    /* the share of them that were found */
    ulm_sighting *sightings;
} ulm_frame_link;

typedef struct {
    const ulm_speckle *speckle;
    GArray *all; /* of ulm_frame_link: the near ones by later frame, nearest first; then far ones */
    size_t *first; /* (frame + 1): where each frame's near links start */
    GArray *keys;  /* of size_t: frames about half a beam apart */
    size_t lost;   /* frames that share no speckle with the one before */
    double *noise; /* (row): its share of -ln(peak), over the dimness */
} ulm_links;

static inline ulm_frame_link *ulm_link_at(const ulm_links *links, size_t index) {
    return &g_array_index(links->all, ulm_frame_link, index);
}

/** Links each frame to the two before it and to the last few key frames. Borrows the speckle. */
ulm_links ulm_links_new(const ulm_speckle *speckle);
void ulm_links_clear(ulm_links *links);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_links, ulm_links_clear)

/** The near link from `frame` to the one `lag` before it, or NULL. */
const ulm_frame_link *ulm_link_back(const ulm_links *links, size_t frame, size_t lag);

/** Looks for the later frame around `slide`, and adds the link if they share speckle. */
bool ulm_links_try(ulm_links *links, size_t earlier, size_t later, const double slide[3]);
