#include "network/wiring.h"

#include "base/points.h"

enum { TILE = 256 }; /* sites whose rows stay in the cache while every tap passes over them */

typedef struct {
    uint32_t from[TILE + 1], to[TILE + 1];
    size_t count;
} pairs;

static ulm_wiring wiring_new(size_t sources, size_t targets) {
    return (ulm_wiring){ULM_ARRAY(ulm_wire_run), g_array_new(false, false, sizeof(uint32_t)),
                        g_array_new(false, false, sizeof(uint32_t)), sources, targets};
}

void ulm_wiring_clear(ulm_wiring *w) {
    g_clear_pointer(&w->runs, g_array_unref);
    g_clear_pointer(&w->from, g_array_unref);
    g_clear_pointer(&w->to, g_array_unref);
}

size_t ulm_wiring_bytes(const ulm_wiring *w) {
    return w->runs->len * sizeof(ulm_wire_run) + 2 * sizeof(uint32_t) * w->from->len;
}

/* Without a branch, which would be a toss of a coin. */
static void join_if(bool joined, size_t from, size_t to, pairs *p) {
    p->from[p->count] = (uint32_t)from;
    p->to[p->count] = (uint32_t)to;
    p->count += joined;
}

static void end_run(ulm_wiring *w, size_t tap, pairs *p) {
    if (p->count > 0)
        g_array_append_vals(w->runs, &(ulm_wire_run){tap, w->from->len, p->count}, 1);
    g_array_append_vals(w->from, p->from, (guint)p->count);
    g_array_append_vals(w->to, p->to, (guint)p->count);
    p->count = 0;
}

size_t ulm_first_site_from(const GArray *sites, ulm_key key) {
    size_t low = 0;
    for (size_t high = sites->len; low < high;) {
        const size_t middle = (low + high) / 2;
        if ((int64_t)g_array_index(sites, ulm_key, middle) < (int64_t)key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sites and their neighbours at one offset come in the same order, so one merge pairs them. */
static void join_at_offset(const GArray *sites, size_t first, ulm_key offset, pairs *p) {
    const ulm_key *keys = ULM_ITEMS(sites, ulm_key);
    const size_t end = MIN(first + TILE, sites->len);
    for (size_t to = first, from = ulm_first_site_from(sites, keys[first] + offset);
         to < end && from < sites->len;) {
        const int64_t ahead = (int64_t)(keys[from] - keys[to] - offset);
        join_if(ahead == 0, from, to, p);
        from += ahead <= 0;
        to += ahead >= 0;
    }
}

ulm_wiring ulm_wire_neighbours(const GArray *sites, const int reach[4]) {
    ulm_wiring w = wiring_new(sites->len, sites->len);
    pairs p = {.count = 0};
    for (size_t first = 0; first < sites->len; first += TILE) {
        size_t tap = 0;
        for (int t = -reach[3]; t <= reach[3]; t++)
            for (int z = -reach[2]; z <= reach[2]; z++)
                for (int y = -reach[1]; y <= reach[1]; y++)
                    for (int x = -reach[0]; x <= reach[0]; x++) {
                        join_at_offset(sites, first, ulm_key_of(x, y, z, t), &p);
                        end_run(&w, tap++, &p);
                    }
    }
    return w;
}

ulm_wiring ulm_wire_kept(size_t sites, const bool *keep) {
    ulm_wiring w = wiring_new(sites, 0);
    pairs p = {.count = 0};
    for (size_t first = 0; first < sites; first += TILE) {
        for (size_t i = first; i < MIN(first + TILE, sites); i++)
            join_if(!keep || keep[i], i, w.targets + p.count, &p);
        w.targets += p.count;
        end_run(&w, 0, &p);
    }
    return w;
}

static ulm_key parent_of(ulm_key key) {
    return ulm_key_of(ulm_key_along(key, 0) / 2, ulm_key_along(key, 1) / 2,
                      ulm_key_along(key, 2) / 2, ulm_key_along(key, ULM_KEY_FRAME));
}

ulm_wiring ulm_wire_coarser(const GArray *sites, GArray *coarse_sites) {
    const ulm_key *keys = ULM_ITEMS(sites, ulm_key);
    ulm_key *parents = ULM_ITEMS(g_array_set_size(coarse_sites, sites->len), ulm_key);
    for (guint i = 0; i < sites->len; i++)
        parents[i] = parent_of(keys[i]);
    g_array_sort(coarse_sites, ulm_order_numbers);
    guint distinct = 0;
    for (guint i = 0; i < sites->len; i++)
        if (distinct == 0 || parents[i] != parents[distinct - 1])
            parents[distinct++] = parents[i];
    g_array_set_size(coarse_sites, distinct);

    ulm_wiring w = wiring_new(sites->len, distinct);
    pairs corners[8] = {{.count = 0}};
    for (size_t first = 0; first < sites->len; first += TILE) {
        for (size_t i = first; i < MIN(first + TILE, sites->len); i++)
            join_if(true, i, ulm_first_site_from(coarse_sites, parent_of(keys[i])),
                    &corners[(keys[i] & 1) | (keys[i] >> 15 & 2) | (keys[i] >> 30 & 4)]);
        for (size_t tap = 0; tap < 8; tap++)
            end_run(&w, tap, &corners[tap]);
    }
    return w;
}
