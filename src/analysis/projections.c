#include "analysis/projections.h"

enum { MOST_PIXELS = 1000 }; /* along a side */

ulm_projections ulm_projections_new(const ulm_grid *map_grid) {
    const int longest = MAX(MAX(map_grid->size[0], map_grid->size[1]), map_grid->size[2]);
    ulm_projections p = {
        *map_grid,
        (longest + MOST_PIXELS - 1) / MOST_PIXELS,
        {{.axes = {ULM_X, ULM_Z}}, {.axes = {ULM_Y, ULM_Z}}, {.axes = {ULM_X, ULM_Y}}}};
    for (ulm_projection *view = p.views; view < p.views + 3; view++) {
        for (int i = 0; i < 2; i++)
            view->size[i] = (map_grid->size[view->axes[i]] - 1) / p.voxels_per_pixel + 1;
        view->pixels = g_new0(ulm_pixel, ulm_pixel_count(view));
    }
    return p;
}

void ulm_projections_clear(ulm_projections *p) {
    for (int i = 0; i < 3; i++)
        g_clear_pointer(&p->views[i].pixels, g_free);
}

void ulm_projections_add(ulm_projections *p, const ulm_brick *brick) {
    for (int v = 0; v < ULM_BRICK_VOXELS; v++) {
        if (brick->density[v] == 0)
            continue;
        int at[3];
        for (int k = 0, rest = v; k < 3; k++, rest /= ULM_BRICK_EDGE)
            at[k] = (brick->low[k] + rest % ULM_BRICK_EDGE) / p->voxels_per_pixel;
        for (ulm_projection *view = p->views; view < p->views + 3; view++) {
            ulm_pixel *pixel = &view->pixels[at[view->axes[1]] * view->size[0] + at[view->axes[0]]];
            pixel->crossings += brick->density[v];
            pixel->speed_sum_m_s += (double)brick->density[v] * brick->speed_m_s[v];
        }
    }
}

void ulm_projections_sum(ulm_projections *p, MPI_Comm comm) {
    for (ulm_projection *view = p->views; view < p->views + 3; view++)
        ulm_sum(comm, (double *)view->pixels, 2 * ulm_pixel_count(view));
}
