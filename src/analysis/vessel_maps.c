#include "analysis/findings.h"
#include "formats/brick_maps.h"

#include <glib/gstdio.h>
#include <string.h>

enum { VERSION = 1, MAPS = 3, BYTES_AT_ONCE = 1 << 24 };

typedef struct {
    int low[3];
    uint32_t segment[ULM_BRICK_VOXELS];
    float pulsatility[ULM_BRICK_VOXELS], correlation[ULM_BRICK_VOXELS];
    float nearest[ULM_BRICK_VOXELS]; /* the squared distance to the station that has it */
} painted;

static const ulm_brick_map maps[MAPS] = {
    {"maps/segment", "1", offsetof(painted, segment), 1, true},
    {"maps/pulsatility", "1", offsetof(painted, pulsatility), 1},
    {"maps/correlation", "1", offsetof(painted, correlation), 1}};

/* The voxels within the vessel's radius of the line, or a voxel if that is more. Returns whether
 * there were any. */
static bool paint_station(const ulm_network *network, const ulm_grid *grid,
                          const ulm_station *station, painted *brick) {
    const ulm_segment *segment = &network->segments[station->segment];
    const double step_m = grid->step_m[ULM_Z], radius = fmax(segment->diameter_m / 2 / step_m, 1);
    const double half_length = 0.75 * ULM_VESSEL_STEP * network->wavelength_m / step_m + 0.5;
    const ulm_box whole = {{brick->low[0], brick->low[1], brick->low[2]},
                           {ULM_BRICK_EDGE, ULM_BRICK_EDGE, ULM_BRICK_EDGE}};
    double centre[3];
    ulm_box box;
    bool any = false;
    ULM_EACH_AXIS (k) {
        const double reach = radius + half_length * fabs(station->tangent[k]);
        centre[k] =
            (station->centre[k] * network->wavelength_m - grid->origin_m[k]) / grid->step_m[k];
        box.low[k] = (int)ceil(centre[k] - reach);
        box.size[k] = (int)floor(centre[k] + reach) + 1 - box.low[k];
    }
    box = ulm_box_overlap(box, whole);
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[0]; x < box.low[0] + box.size[0]; x++) {
            const double gap[3] = {x - centre[0], y - centre[1], z - centre[2]};
            const double along = ulm_dot(gap, station->tangent), distance = ulm_dot(gap, gap);
            const size_t v = ulm_box_index(whole, x, y, z);
            if (fabs(along) > half_length || distance - along * along > radius * radius ||
                (brick->segment[v] > 0 && brick->nearest[v] <= distance))
                continue;
            any = true;
            brick->nearest[v] = (float)distance;
            brick->segment[v] = station->segment + 1;
            brick->pulsatility[v] = (float)segment->pulsatility;
            brick->correlation[v] = (float)segment->correlation;
        }
    return any;
}

static bool paint_brick(const ulm_network *network, const ulm_grid *grid, painted *brick) {
    double middle[3], reach[3];
    bool any = false;
    ULM_EACH_AXIS (k) {
        middle[k] = ulm_grid_at(grid, k, brick->low[k] + (ULM_BRICK_EDGE - 1) / 2.0) /
                    network->wavelength_m;
        reach[k] = ULM_BRICK_EDGE / 2.0 * grid->step_m[k] / network->wavelength_m;
    }
    const ulm_box cells = ulm_cells_near(&network->near, middle, reach);
    g_autoptr(GArray) stations = ULM_ARRAY(uint64_t);
    ULM_EACH_FILED (&network->near, cells, filed)
        g_array_append_vals(stations, &(uint64_t){*filed.item}, 1);
    g_array_sort(stations, ulm_order_numbers);
    const uint64_t *all = ULM_ITEMS(stations, uint64_t);
    for (guint i = 0; i < stations->len; i++)
        if (i == 0 || all[i] != all[i - 1])
            any |= paint_station(network, grid, &network->stations[all[i]], brick);
    return any;
}

static ulm_status fill(hid_t file, const void *context, ulm_error *err) {
    const ulm_findings *f = context;
    const ulm_grid *grid = &f->source->map_grid;
    const bool wanted[MAPS] = {true, f->heartbeat.gating != NULL, f->flux.bins != NULL};
    ulm_brick_map chosen[MAPS];
    uint32_t count = 0;
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    g_auto(ulm_h5) group = H5Gcreate2(file, "maps", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    ULM_TRY(ulm_h5_set_numbers(group, ".", "origin", 3, grid->origin_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, "maps", "step", 3, grid->step_m, err));
    for (int map = 0; map < MAPS; map++)
        if (wanted[map])
            ULM_TRY(ulm_brick_map_create(file, memcpy(&chosen[count++], &maps[map], sizeof *maps),
                                         grid, err));
    g_autoptr(ulm_brick_packer) packer = ulm_brick_packer_new();
    g_autoptr(GArray) packed = ULM_ARRAY(char);
    g_autofree painted *brick = g_new0(painted, 1);
    ulm_box bricks = {0};
    ULM_EACH_AXIS (k)
        bricks.size[k] = (int)ulm_divide_up((size_t)grid->size[k], ULM_BRICK_EDGE);
    ULM_EACH_ROW (bricks, y, z) {
        for (int x = 0; x < bricks.size[0]; x++) {
            memcpy(brick->low, (int[]){x * ULM_BRICK_EDGE, y * ULM_BRICK_EDGE, z * ULM_BRICK_EDGE},
                   sizeof brick->low);
            if (!paint_brick(&f->network, grid, brick))
                continue;
            for (uint32_t map = 0; map < count; map++)
                ulm_pack_chunk(packer, chosen, map, brick->low, brick, packed);
            memset(brick, 0, offsetof(painted, nearest));
        }
        if (packed->len > BYTES_AT_ONCE) {
            ULM_TRY(ulm_put_chunks(file, chosen, count, packed, err));
            g_array_set_size(packed, 0);
        }
    }
    return ulm_put_chunks(file, chosen, count, packed, err);
}

ulm_status ulm_write_vessel_maps(const ulm_findings *f, const char *folder, ulm_error *err) {
    g_autofree char *path = g_build_filename(folder, "vessel_maps.h5", NULL);
    if (f->heartbeat.gating || f->flux.bins)
        return ulm_h5_save(path, fill, f, err);
    g_remove(path);
    return ULM_OK;
}
