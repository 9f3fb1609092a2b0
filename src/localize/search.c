#include "localize/search.h"

#include "base/memory.h"
#include "base/points.h"
#include "localize/gpu_sites.h"

typedef struct {
    const ulm_search *search;
    ulm_sites sites;
    float complex *volume;
    GArray *spots;
    ulm_gpu_selector *on_gpu; /* NULL if the field is all on the host */
} searching;

static void visit(void *context, size_t block, size_t frame_index, const ulm_piece *pieces,
                  size_t n_pieces) {
    searching *s = context;
    const ulm_search *search = s->search;
    ulm_whitener *whitener = search->whitener;
    const float threshold = search->site_power;
    if (s->on_gpu) {
        ulm_gpu_select_sites(s->on_gpu, block, pieces, n_pieces, threshold, &s->sites);
    } else {
        ulm_whiten(whitener, block, frame_index, pieces, n_pieces);
        ulm_sites_select(&s->sites, &whitener->canvas, whitener->volume, threshold);
    }
    ulm_sites_spread(&s->sites, s->volume);
    ulm_frame frame = search->like;
    frame.sites = &s->sites;
    frame.volume = s->volume;
    g_array_set_size(s->spots, 0);
    search->take(search->context, &frame, frame_index, block, s->spots);
}

void ulm_search_frames(const ulm_search *search, size_t count) {
    const size_t length = search->whitener->canvas.length;
    g_autoptr(ulm_gpu_selector) on_gpu = ulm_gpu_selector_new(search->whitener);
    searching s = {search, ulm_sites_new(length), ULM_BUFFER(float complex, length),
                   ULM_ARRAY(ulm_spot), on_gpu};
    ulm_field_visit(search->whitener->field, count, visit, &s);
    ulm_sites_clear(&s.sites);
    g_free(s.volume);
    g_array_unref(s.spots);
}

bool ulm_spot_is_ours(const ulm_spot *spot, ulm_box core, const ulm_grid *grid) {
    const double clearance = 1.5;
    ULM_EACH_AXIS (k) {
        const double at = spot->at[k];
        if (!(at >= core.low[k] - 0.5 && at < core.low[k] + core.size[k] - 0.5))
            return false;
        if (grid->size[k] > 1 && (at < clearance || at > grid->size[k] - 1 - clearance))
            return false;
    }
    return true;
}
