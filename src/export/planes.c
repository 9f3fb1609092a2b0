#include "export/planes.h"

#include "base/memory.h"

#include <string.h>

enum { SLAB_BYTES = 128 << 20, LARGEST_PLANE = 1 << 27 };

const ulm_quantity ulm_quantities[] = {
    {"density", "maps/density", "tracks", 1, true, false},
    {"speed", "maps/speed", "m/s", 1, true, true},
    {"velocity", "maps/velocity", "m/s", 3, true, true},
    {"rate", "maps/rate", "tracks/s", 1, true, false, true},
    {"power_doppler", "images/power_doppler", "arbitrary units", 1, false, false, true},
    {"b_mode", "images/b_mode", "arbitrary units", 1, false, false, true},
    {NULL},
};

ulm_status ulm_planes_of(const ulm_export_job *job, const ulm_quantity *q, ulm_planes *p,
                         ulm_error *err) {
    g_auto(ulm_h5) group = H5Gopen2(job->result, q->is_map ? "maps" : "images", H5P_DEFAULT);
    const ulm_h5_shape shape = ulm_h5_shape_of(job->result, q->dataset);
    ulm_grid *grid = &p->grid;
    *p = (ulm_planes){job->result, q, .factor = 1};
    if (shape.rank != (q->components > 1 ? 4 : 3) ||
        !ulm_h5_attribute(group, "origin", 3, grid->origin_m) ||
        !ulm_h5_attribute(group, "step", 3, grid->step_m))
        return ulm_refuse(err, "the result's /%s has no grid", q->dataset);
    if (q->is_map && job->options.step_m < 0.99 * grid->step_m[0])
        return ulm_refuse(err,
                          "map.step_um is finer than the result's %.4g: give it to 'run', which "
                          "then redoes only the tracks and maps",
                          grid->step_m[0] * 1e6);
    if (q->is_map && !isnan(job->options.step_m))
        p->factor = (int)lround(job->options.step_m / grid->step_m[0]);
    ULM_EACH_AXIS (k) {
        const double *span_m = job->options.region_m[k],
                     last = fmin((double)shape.size[2 - k], 1e9) - 1;
        const double slack = q->is_map ? 1e-6 : 0.5; /* an image has a voxel for any region */
        const double low = fmax(ceil((span_m[0] - grid->origin_m[k]) / grid->step_m[k] - slack), 0);
        const double high =
            fmin(floor((span_m[1] - grid->origin_m[k]) / grid->step_m[k] + slack), last);
        if (!(low <= high))
            return ulm_refuse(
                err, "region.%c_mm holds no voxel of the result, which spans %.4g to %.4g mm",
                'x' + k, grid->origin_m[k] * 1e3, ulm_grid_at(grid, k, last) * 1e3);
        p->source.low[k] = (int)low;
        p->source.size[k] = (int)(high - low) + 1;
        grid->size[k] = (p->source.size[k] - 1) / p->factor + 1;
        grid->origin_m[k] = ulm_grid_at(grid, k, low + (last > 0 ? p->factor - 1 : 0) / 2.0);
        grid->step_m[k] *= p->factor;
    }
    if ((double)grid->size[0] * grid->size[1] > LARGEST_PLANE)
        return ulm_refuse(
            err, "planes of %d x %d voxels are too large: choose a region or a map.step_um",
            grid->size[0], grid->size[1]);
    return ULM_OK;
}

/* Some output planes, as they are summed. */
typedef struct {
    const ulm_planes *planes;
    size_t first_component, components;
    ulm_h5 values, counts; /* the second only if the values need weights */
    bool is_sparse;
    ulm_box box; /* in output voxels */
    float *sums, *weights;
} slab;

static herr_t read_brick(hid_t dataset, ulm_box box, float *into) {
    const hsize_t start[4] = {(hsize_t)box.low[2], (hsize_t)box.low[1], (hsize_t)box.low[0]};
    const hsize_t count[4] = {(hsize_t)box.size[2], (hsize_t)box.size[1], (hsize_t)box.size[0], 3};
    return ulm_h5_read_box(dataset, H5T_NATIVE_FLOAT, start, count, into);
}

static ulm_status add_brick(const slab *s, ulm_box brick, ulm_error *err) {
    const ulm_planes *p = s->planes;
    float values[3 * ULM_BRICK_VOXELS], counts[ULM_BRICK_VOXELS];
    if (read_brick(s->values, brick, values) < 0 ||
        (s->weights && read_brick(s->counts, brick, counts) < 0))
        return ulm_refuse(err, "cannot read the result's /%s: %s", p->quantity->dataset,
                          ulm_h5_cause());
    const int *low = p->source.low;
    ULM_EACH_ROW (brick, y, z) {
        const size_t row =
            ulm_box_index(s->box, 0, (y - low[1]) / p->factor, (z - low[2]) / p->factor);
        for (int x = brick.low[0]; x < brick.low[0] + brick.size[0]; x++) {
            const size_t from = ulm_box_index(brick, x, y, z),
                         to = row + (size_t)((x - low[0]) / p->factor);
            const float *value = values + from * p->quantity->components + s->first_component;
            for (size_t c = 0; c < s->components; c++)
                s->sums[to * s->components + c] += value[c] * (s->weights ? counts[from] : 1);
            if (s->weights)
                s->weights[to] += counts[from];
        }
    }
    return ULM_OK;
}

static bool is_stored(const slab *s, const int corner[3]) {
    const hsize_t offset[4] = {(hsize_t)corner[2], (hsize_t)corner[1], (hsize_t)corner[0]};
    hsize_t bytes = 0;
    return !s->is_sparse ||
           (H5Dget_chunk_storage_size(s->values, offset, &bytes) >= 0 && bytes > 0);
}

static ulm_status fill_slab(const slab *s, ulm_error *err) {
    enum { EDGE = ULM_BRICK_EDGE };
    ulm_box part = s->planes->source;
    part.low[ULM_Z] += s->box.low[ULM_Z] * s->planes->factor;
    part.size[ULM_Z] = s->box.size[ULM_Z] * s->planes->factor;
    part = ulm_box_overlap(part, s->planes->source);
    for (int z = part.low[2] / EDGE * EDGE; z < part.low[2] + part.size[2]; z += EDGE)
        for (int y = part.low[1] / EDGE * EDGE; y < part.low[1] + part.size[1]; y += EDGE)
            for (int x = part.low[0] / EDGE * EDGE; x < part.low[0] + part.size[0]; x += EDGE)
                if (is_stored(s, (int[]){x, y, z}))
                    ULM_TRY(add_brick(
                        s, ulm_box_overlap((ulm_box){{x, y, z}, {EDGE, EDGE, EDGE}}, part), err));
    for (size_t v = 0; s->weights && v < ulm_box_voxels(s->box); v++)
        for (size_t c = 0; s->weights[v] > 0 && c < s->components; c++)
            s->sums[v * s->components + c] /= s->weights[v];
    return ULM_OK;
}

static bool is_in_bricks(hid_t dataset) {
    g_auto(ulm_h5) layout = H5Dget_create_plist(dataset);
    hsize_t chunk[4] = {0};
    return H5Pget_chunk(layout, 4, chunk) > 0 && chunk[0] == ULM_BRICK_EDGE &&
           chunk[1] == ULM_BRICK_EDGE && chunk[2] == ULM_BRICK_EDGE;
}

ulm_status ulm_each_plane(const ulm_planes *p, int component, ulm_plane_taker *take, void *context,
                          ulm_error *err) {
    g_auto(ulm_h5) values = H5Dopen2(p->result, p->quantity->dataset, H5P_DEFAULT);
    g_auto(ulm_h5) counts = H5Dopen2(p->result, ulm_quantities[0].dataset, H5P_DEFAULT);
    const size_t components = component < 0 ? p->quantity->components : 1;
    const size_t area = (size_t)p->grid.size[0] * (size_t)p->grid.size[1],
                 length = area * components;
    const size_t depth = CLAMP(SLAB_BYTES / sizeof(float) / (length + area), 1, ULM_BRICK_EDGE);
    g_autofree float *sums = ULM_BUFFER(float, length *depth);
    g_autofree float *weights =
        p->quantity->is_mean && p->factor > 1 ? ULM_BUFFER(float, area *depth) : NULL;
    slab s = {p,
              (size_t)MAX(component, 0),
              components,
              values,
              counts,
              is_in_bricks(values),
              ulm_grid_box(&p->grid),
              sums,
              weights};
    for (int z = 0; z < p->grid.size[ULM_Z]; z += (int)depth) {
        s.box.low[ULM_Z] = z;
        s.box.size[ULM_Z] = MIN((int)depth, p->grid.size[ULM_Z] - z);
        ULM_TRY(fill_slab(&s, err));
        for (size_t i = 0; i < (size_t)s.box.size[ULM_Z]; i++)
            take(context, sums + i * length, length * sizeof *sums);
        memset(sums, 0, length * depth * sizeof *sums);
        if (weights)
            memset(weights, 0, area * depth * sizeof *weights);
    }
    return ULM_OK;
}
