#include "report/projections.h"

/* In all three views, which is enough for a cube of 1024 voxels; and along a side. */
enum { MOST_PIXELS = 3 << 20, LONGEST_SIDE = 4096 };

static bool fits(ulm_projections *p) {
    size_t pixels = 0;
    int longest = 0;
    for (ulm_projection *view = p->views; view < p->views + 3; view++) {
        for (int i = 0; i < 2; i++) {
            view->size[i] = (p->grid.size[view->axes[i]] - 1) / p->voxels_per_pixel + 1;
            longest = MAX(longest, view->size[i]);
        }
        pixels += ulm_pixel_count(view);
    }
    return pixels <= MOST_PIXELS && longest <= LONGEST_SIDE;
}

ulm_projections ulm_projections_new(const ulm_grid *map_grid) {
    ulm_projections p = {
        *map_grid,
        1,
        {{.axes = {ULM_X, ULM_Z}}, {.axes = {ULM_Y, ULM_Z}}, {.axes = {ULM_X, ULM_Y}}}};
    while (!fits(&p))
        p.voxels_per_pixel++;
    for (ulm_projection *view = p.views; view < p.views + 3; view++)
        view->pixels = g_new0(ulm_pixel, ulm_pixel_count(view));
    return p;
}

void ulm_projections_clear(ulm_projections *p) {
    for (int i = 0; i < 3; i++)
        g_clear_pointer(&p->views[i].pixels, g_free);
}

void ulm_projections_add(ulm_projections *p, const ulm_brick *brick) {
    for (int v = 0; v < ULM_BRICK_VOXELS; v++) {
        const double crossings = brick->density[v];
        if (crossings == 0)
            continue;
        int at[3];
        for (int k = 0, rest = v; k < 3; k++, rest /= ULM_BRICK_EDGE)
            at[k] = brick->low[k] + rest % ULM_BRICK_EDGE;
        for (ulm_projection *view = p->views; view < p->views + 3; view++) {
            ulm_pixel *pixel = &view->pixels[ulm_pixel_over(p, view, at)];
            pixel->crossings += crossings;
            pixel->speed_sum_um_s += crossings * rint(brick->speed_m_s[v] * 1e6);
            pixel->downward += copysign(crossings, brick->velocity_m_s[v][ULM_Z]);
        }
    }
}

void ulm_projections_sum(ulm_projections *p, MPI_Comm comm) {
    for (ulm_projection *view = p->views; view < p->views + 3; view++)
        ulm_sum(comm, (double *)view->pixels, 3 * ulm_pixel_count(view));
}
