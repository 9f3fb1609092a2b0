#include "vessels/passages.h"

typedef struct {
    const ulm_network *network;
    ulm_passage_taker *take;
    void *context;
    GArray *placed;
} placing;

/* The station whose tracks make this place and direction likeliest, or NULL. */
static const ulm_station *likeliest_station(const ulm_network *network, const double at[3],
                                            const double direction[3]) {
    const ulm_box box = ulm_cells_near(&network->near, at, (double[3]){0});
    const ulm_station *best = NULL;
    double least = INFINITY;
    ULM_EACH_FILED (&network->near, box, filed) {
        const ulm_station *s = &network->stations[*filed.item];
        const double gap[3] = {at[0] - s->centre[0], at[1] - s->centre[1], at[2] - s->centre[2]};
        const double along = ulm_dot(gap, s->tangent), aside = ulm_dot(gap, gap) - along * along;
        if (fabs(along) > ULM_VESSEL_STEP || aside > ulm_square(ulm_station_reach(s)) ||
            s->is_branch_point)
            continue;
        const double cosine = ulm_dot(direction, s->tangent),
                     variance = ulm_square(s->spread) + 0.0025;
        const double cost = aside / variance + log(variance / s->tracks) + 30 * (1 - cosine) +
                            ulm_square(2 * along / ULM_VESSEL_STEP);
        if (cosine > 0.5 && cost < least) {
            least = cost;
            best = s;
        }
    }
    return best;
}

static void hand_over(const placing *p, const ulm_track *track) {
    const ulm_placed_row *rows = ULM_ITEMS(p->placed, ulm_placed_row);
    if (p->placed->len > 0)
        p->take(p->context, &(ulm_passage){p->network->stations[rows->station].segment,
                                           track->first_row, rows, p->placed->len});
    g_array_set_size(p->placed, 0);
}

static void place_track(void *context, const ulm_track *track) {
    const placing *p = context;
    const ulm_station *stations = p->network->stations, *station = NULL;
    double searched[3] = {INFINITY}, up[3] = {0};
    for (const ulm_track_row *row = track->rows; row < track->rows + track->count; row++) {
        double at[3], direction[3];
        ULM_EACH_AXIS (k) {
            at[k] = row->position_m[k] / p->network->wavelength_m;
            direction[k] = row->velocity_m_s[k];
        }
        if (ulm_distance(at, searched) > ULM_VESSEL_STEP / 3) {
            ulm_normalize(direction);
            station = likeliest_station(p->network, at, direction);
            ULM_EACH_AXIS (k)
                searched[k] = at[k];
        }
        if (!station)
            continue;
        if (p->placed->len > 0 &&
            stations[ULM_ITEMS(p->placed, ulm_placed_row)->station].segment != station->segment)
            hand_over(p, track);
        ulm_cross(station->tangent, station->side, up);
        ULM_EACH_AXIS (k)
            at[k] -= station->centre[k];
        const ulm_placed_row placed = {
            row, (uint32_t)(station - stations), {ulm_dot(at, station->side), ulm_dot(at, up)}};
        g_array_append_val(p->placed, placed);
    }
    hand_over(p, track);
}

ulm_status ulm_each_passage(const ulm_track_source *source, const ulm_network *network,
                            ulm_passage_taker *take, void *context, ulm_error *err) {
    g_autoptr(GArray) placed = ULM_ARRAY(ulm_placed_row);
    return ulm_each_track(source, place_track, NULL, &(placing){network, take, context, placed},
                          err);
}
