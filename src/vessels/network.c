#include "vessels/network.h"

#include "vessels/graph.h"
#include "vessels/tiles.h"

/* A section's centre jumps whenever a track begins or ends, but the tracks' direction does not. So
 * the line follows the directions over short distances and the centres over long ones: least
 * squares, with a tridiagonal matrix. */
static void smooth_line(ulm_station *line, size_t count) {
    double tracks = 0;
    for (size_t i = 0; i < count; i++)
        tracks += line[i].tracks;
    const double stiffness = 16 * tracks / (double)count;
    g_autofree double *diagonal = g_new(double, count);
    g_autofree double(*right)[3] = g_malloc0_n(count, sizeof *right);
    for (size_t i = 0; i < count; i++) {
        double chord[3] = {0}, gap[3] = {0};
        for (int k = 0; k < 3 && i + 1 < count; k++) {
            chord[k] = line[i].tangent[k] + line[i + 1].tangent[k];
            gap[k] = line[i + 1].centre[k] - line[i].centre[k];
        }
        ulm_normalize(chord);
        diagonal[i] = line[i].tracks + stiffness * ((i > 0) + (i + 1 < count));
        diagonal[i] -= i > 0 ? ulm_square(stiffness) / diagonal[i - 1] : 0;
        ULM_EACH_AXIS (k) {
            const double pull = stiffness * chord[k] * ulm_dot(gap, chord);
            right[i][k] += line[i].tracks * line[i].centre[k] - pull;
            right[i][k] += i > 0 ? stiffness / diagonal[i - 1] * right[i - 1][k] : 0;
            right[MIN(i + 1, count - 1)][k] += pull;
        }
    }
    for (size_t i = count; i-- > 0;)
        ULM_EACH_AXIS (k)
            line[i].centre[k] =
                (right[i][k] + (i + 1 < count ? stiffness * line[i + 1].centre[k] : 0)) /
                diagonal[i];
}

/* Bullitt's sum of angles without the torsion, over chords of two steps. */
static double angles_per_length(const ulm_station *line, size_t count) {
    double angles = 0, length = 0;
    for (size_t i = 2; i + 2 < count; i++) {
        double before[3], after[3], normal[3];
        ULM_EACH_AXIS (k) {
            before[k] = line[i].centre[k] - line[i - 2].centre[k];
            after[k] = line[i + 2].centre[k] - line[i].centre[k];
        }
        ulm_cross(before, after, normal);
        angles += atan2(ulm_length(normal), ulm_dot(before, after));
        length += line[i - 1].length / 2 + line[i].length + line[i + 1].length / 2;
    }
    return angles / length;
}

static void shape_segment(ulm_station *line, ulm_segment *segment, double wavelength_m) {
    /* A branch point lies in another vessel, and has its direction. */
    const size_t count = segment->count, skipped = line[0].is_branch_point;
    const size_t own = count - skipped - line[count - 1].is_branch_point;
    if (own > 1)
        smooth_line(line + skipped, own);
    double length = 0;
    ulm_side_of(line[0].tangent, line[0].side);
    for (size_t i = 1; i < count; i++) {
        const double gap = ulm_distance(line[i].centre, line[i - 1].centre);
        length += gap;
        line[i - 1].length += gap / 2;
        line[i].length += gap / 2;
        ULM_EACH_AXIS (k)
            line[i].side[k] = line[i - 1].side[k] -
                              line[i].tangent[k] * ulm_dot(line[i - 1].side, line[i].tangent);
        ulm_normalize(line[i].side);
    }
    segment->length_m = length * wavelength_m;
    segment->distance_metric = length / ulm_distance(line[0].centre, line[count - 1].centre);
    segment->angles_rad_m = angles_per_length(line + skipped, own) / wavelength_m;
    segment->diameter_m = segment->mean_speed_m_s = segment->peak_speed_m_s = segment->flow_m3_s =
        NAN;
    segment->bubble_speed_m_s = segment->pulsatility = NAN;
    segment->correlation = segment->z_score = segment->flux_change = NAN;
}

static double station_extent(const void *stations, size_t i, double centre[3]) {
    const ulm_station *station = (const ulm_station *)stations + i;
    ULM_EACH_AXIS (k)
        centre[k] = station->centre[k];
    return ulm_station_reach(station) + ULM_VESSEL_STEP / 2;
}

ulm_status ulm_find_network(const ulm_track_source *source, double memory_bytes,
                            ulm_network *network, ulm_error *err) {
    *network = (ulm_network){.wavelength_m = source->wavelength_m};
    g_autoptr(GArray) nodes = ULM_ARRAY(ulm_node);
    ULM_TRY(ulm_trace_tiles(source, memory_bytes, nodes, err));
    ulm_cut_into_segments(nodes, network);
    for (ulm_segment *s = network->segments; s < network->segments + network->n_segments; s++)
        shape_segment(network->stations + s->first, s, source->wavelength_m);
    network->near = ulm_buckets_new(network->n_stations, station_extent, network->stations, 1);
    return ULM_OK;
}

void ulm_network_clear(ulm_network *network) {
    g_clear_pointer(&network->stations, g_free);
    g_clear_pointer(&network->segments, g_free);
    ulm_buckets_clear(&network->near);
}
