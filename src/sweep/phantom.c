#include "sweep/phantom.h"

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

enum { STRUCTURE_STREAM = 3, NOISE_STREAM = 1 << 20, MOST_STRUCTURES = 32, PER_CELL = 64 };
enum { MARGIN = 16 }; /* pixels around the image, whose scatterers reach into it */

static const double per_sigma = 2.3548, reach_sigmas = 2.7, per_resolution_cell = 6;

/* A bright sheet, or a cord, through a point. */
typedef struct {
    double at[3], across[2][3], radius_m, gain;
    bool is_cord;
} structure;

typedef struct {
    const ulm_sweep_scene *scene;
    uint64_t seed;
    ulm_grid grid;
    double cell_m; /* scatterers are drawn again for each frame, a cube at a time */
    ulm_sweep_shape shape;
    structure structures[MOST_STRUCTURES];
    int size[2];          /* with the margins */
    float complex *field; /* that many */
} phantom;

static double depth_share(const ulm_sweep_scene *scene, double depth_m) {
    return CLAMP(depth_m / (scene->pixels[1] * scene->pixel_m), 0, 1);
}

/* Of the PSF's amplitude. The lens focuses a little above the middle. */
static double sigma_of(const ulm_sweep_scene *scene, int axis, double depth_m) {
    const double off_focus = depth_share(scene, depth_m) - 0.45;
    const double growth[] = {1 + 0.5 * off_focus, sqrt(1 + ulm_square(off_focus / 0.6)), 1};
    return scene->resolution_m[axis] / per_sigma * growth[axis];
}

double ulm_phantom_width(const ulm_sweep_scene *scene, double depth_m) {
    return M_SQRT2 * sigma_of(scene, ULM_Y, depth_m);
}

ulm_sweep_scene ulm_calibration_scene(const ulm_sweep_scene *scene) {
    ulm_sweep_scene plain = *scene;
    plain.course = ULM_SWEEP_ROCKING;
    plain.frames = MIN(scene->frames, 200);
    plain.length_m = plain.frames * scene->resolution_m[ULM_Y] / 5;
    plain.structures = 0;
    plain.shape_db = 0;
    return plain;
}

ulm_status ulm_sweep_scene_check(const ulm_sweep_scene *scene, double most_bytes, ulm_error *err) {
    const double bytes = scene->frames * scene->pixels[0] * scene->pixels[1] * sizeof(float);
    ULM_EACH_AXIS (k) {
        const double pixels = scene->resolution_m[k] / scene->pixel_m;
        if (pixels < 1.5 || pixels > (k == ULM_Y ? 60 : 12))
            return ulm_refuse(err, "sweep.resolution_mm must be 1.5 to 12 times sweep.pixel_mm, or "
                                   "up to 60 times along y");
    }
    if (bytes > most_bytes)
        return ulm_refuse(err, "sweep.frames and sweep.pixels need %.3g GB; the limit is %.3g",
                          bytes / 1e9, most_bytes / 1e9);
    return ULM_OK;
}

static void furnish(phantom *p) {
    const ulm_sweep_scene *scene = p->scene;
    const ulm_affine halfway = ulm_hand_pose(scene, p->seed, ulm_hand_halfway(scene));
    const double extent_m[3] = {scene->pixels[0] * scene->pixel_m,
                                fmax(fabs(scene->length_m), scene->pixels[1] * scene->pixel_m / 2),
                                scene->pixels[1] * scene->pixel_m};
    double centre[3];
    ulm_sweep_landmark(&p->grid, ULM_SWEEP_CENTRE, centre);
    ulm_affine_apply(&halfway, centre, p->shape.centre_m);
    p->shape.contrast = pow(10, scene->shape_db / 20);
    ULM_EACH_AXIS (k)
        p->shape.radii_m[k] = scene->shape_db == 0 ? 0 : extent_m[k] * (k == ULM_X ? 0.25 : 0.2);
    ulm_random random = ulm_random_stream(p->seed, STRUCTURE_STREAM);
    for (int i = 0; i < scene->structures; i++) {
        structure *s = &p->structures[i];
        double twist[6] = {0};
        ULM_EACH_AXIS (k) {
            s->at[k] = p->shape.centre_m[k] + extent_m[k] * ulm_uniform(&random, -0.45, 0.45);
            twist[3 + k] = 0.2 * ulm_normal(&random);
        }
        const ulm_affine turn = ulm_rigid_of_twist(twist);
        ulm_rigid_axis(&turn, ULM_Z, s->across[0]);
        ulm_rigid_axis(&turn, ULM_X, s->across[1]);
        s->is_cord = i % 2;
        s->radius_m =
            scene->resolution_m[ULM_Z] * ulm_uniform(&random, 0.3, 1) * (1 + 2 * s->is_cord);
        s->gain = ulm_uniform(&random, 2, 5);
    }
}

static double distance_to(const structure *s, const double at[3]) {
    const double from[3] = {at[0] - s->at[0], at[1] - s->at[1], at[2] - s->at[2]};
    return sqrt(ulm_square(ulm_dot(from, s->across[0])) +
                (s->is_cord ? ulm_square(ulm_dot(from, s->across[1])) : 0));
}

/* Shares an echo among the four pixels around it. */
static void deposit(const phantom *p, const double at[3], float complex echo) {
    const double x = (at[ULM_X] - p->grid.origin_m[ULM_X]) / p->scene->pixel_m + MARGIN;
    const double z = at[ULM_Z] / p->scene->pixel_m + MARGIN;
    if (x < 0 || z < 0 || x >= p->size[0] - 1 || z >= p->size[1] - 1)
        return;
    float complex *to = p->field + (int)z * p->size[0] + (int)x;
    const float right = (float)(x - (int)x), down = (float)(z - (int)z);
    to[0] += echo * (1 - right) * (1 - down);
    to[1] += echo * right * (1 - down);
    to[p->size[0]] += echo * (1 - right) * down;
    to[p->size[0] + 1] += echo * right * down;
}

static void add_cell(const phantom *p, const int cell[3], const ulm_affine *to_frame) {
    const ulm_sweep_scene *scene = p->scene;
    double centre[3], seen[3];
    uint64_t name = 1;
    ULM_EACH_AXIS (k) {
        centre[k] = (cell[k] + 0.5) * p->cell_m;
        name = name << 21 | ((uint64_t)cell[k] & 0x1fffff);
    }
    ulm_affine_apply(to_frame, centre, seen);
    const double sigma_m = sigma_of(scene, ULM_Y, seen[ULM_Z]);
    if (fabs(seen[ULM_Y]) > reach_sigmas * sigma_m + 0.87 * p->cell_m)
        return;
    const structure *near[MOST_STRUCTURES];
    int n_near = 0;
    for (const structure *s = p->structures; s < p->structures + scene->structures; s++)
        if (distance_to(s, centre) < s->radius_m + p->cell_m)
            near[n_near++] = s;
    ulm_random random = ulm_random_stream(p->seed, name);
    for (int i = 0; i < PER_CELL; i++) {
        double at[3], gain = 1;
        const uint64_t bits = ulm_random_bits(&random);
        ULM_EACH_AXIS (k)
            at[k] = (cell[k] + (double)(bits >> 21 * k & 0x1fffff) * 0x1p-21) * p->cell_m;
        ulm_affine_apply(to_frame, at, seen);
        const double off = seen[ULM_Y] / sigma_m;
        if (fabs(off) > reach_sigmas)
            continue;
        for (int j = 0; j < n_near; j++)
            gain = distance_to(near[j], at) < near[j]->radius_m ? near[j]->gain : gain;
        gain = ulm_shape_holds(&p->shape, at) ? p->shape.contrast : gain;
        const double cycles = 2 * seen[ULM_Z] / scene->wavelength_m;
        const float phase = (float)(2 * M_PI * (cycles - (double)(int64_t)cycles));
        const float size = (float)(gain / sqrt(sigma_m)) * expf((float)(-off * off / 2));
        deposit(p, seen, size * cosf(phase) + size * sinf(phase) * I);
    }
}

static void add_cells(const phantom *p, const ulm_affine *pose) {
    const ulm_affine to_frame = ulm_rigid_inverse(pose);
    const double reach_m = reach_sigmas * sigma_of(p->scene, ULM_Y, INFINITY);
    ulm_box cells;
    ULM_EACH_AXIS (k) {
        double low = INFINITY, high = -INFINITY, at[3], to[3];
        for (int corner = 0; corner < 4; corner++) {
            ulm_sweep_landmark(&p->grid, corner, at);
            ulm_affine_apply(pose, at, to);
            low = fmin(low, to[k]);
            high = fmax(high, to[k]);
        }
        const double more_m = fmax(reach_m, MARGIN * p->scene->pixel_m);
        cells.low[k] = (int)floor((low - more_m) / p->cell_m);
        cells.size[k] = (int)floor((high + more_m) / p->cell_m) + 1 - cells.low[k];
    }
    ULM_EACH_ROW (cells, y, z)
        for (int x = cells.low[0]; x < cells.low[0] + cells.size[0]; x++)
            add_cell(p, (int[]){x, y, z}, &to_frame);
}

/* One row of a convolution with a Gaussian of unit energy, between values `stride` apart. */
static void blur(const float complex *from, int stride, double sigma, int count,
                 float complex *restrict to) {
    const int reach = MIN((int)ceil(3 * sigma), MARGIN);
    memset(to, 0, (size_t)count * sizeof *to);
    for (int by = -reach; by <= reach; by++) {
        const float tap = (float)(exp(-ulm_square(by / sigma) / 2) / sqrt(sigma * sqrt(M_PI)));
        for (int x = 0; x < count; x++)
            to[x] += tap * from[x + by * stride];
    }
}

static void make_frame(const phantom *p, size_t frame, const ulm_affine *pose, float *pixels) {
    const ulm_sweep_scene *scene = p->scene;
    const int width = p->grid.size[ULM_X];
    ulm_random random = ulm_random_stream(p->seed, NOISE_STREAM + frame);
    /* The scatterers' power in one pixel, at the lowest frequencies. */
    const double unit = sqrt(PER_CELL / pow(p->cell_m, 3) * sqrt(M_PI)) * scene->pixel_m;
    for (int z = 0; z < p->size[1]; z++) { /* noise passes through the same filters */
        const double fading_db = 10 * depth_share(scene, (z - MARGIN) * scene->pixel_m);
        const double most = unit * pow(10, (fading_db - scene->snr_db) / 20) * sqrt(1.5);
        for (int x = 0; x < p->size[0]; x++) {
            const float real = (float)ulm_uniform(&random, -most, most);
            p->field[z * p->size[0] + x] = real + (float)ulm_uniform(&random, -most, most) * I;
        }
    }
    add_cells(p, pose);
    g_autofree float complex *row = g_new(float complex, 2 * (size_t)p->size[0]);
    float complex *done = row + p->size[0];
    for (int z = 0; z < p->grid.size[ULM_Z]; z++) {
        double sigmas[3];
        ULM_EACH_AXIS (k) /* less the blur of sharing among pixels */
            sigmas[k] =
                sqrt(ulm_square(sigma_of(scene, k, z * scene->pixel_m) / scene->pixel_m) - 1 / 6.0);
        blur(p->field + (z + MARGIN) * p->size[0], p->size[0], sigmas[ULM_Z], p->size[0], row);
        blur(row + MARGIN, 1, sigmas[ULM_X], width, done);
        for (int x = 0; x < width; x++)
            *pixels++ = sqrtf(ulm_power(done[x])) / (float)unit;
    }
}

void ulm_phantom_sweep(const ulm_sweep_scene *scene, uint64_t seed, ulm_sweep_frames *frames,
                       ulm_sweep_result *truth) {
    const double *resolution_m = scene->resolution_m;
    const ulm_grid grid = ulm_sweep_scene_grid(scene);
    phantom p = {
        scene, seed, grid,
        cbrt(PER_CELL / per_resolution_cell * resolution_m[0] * resolution_m[1] * resolution_m[2]),
        .size = {grid.size[ULM_X] + 2 * MARGIN, grid.size[ULM_Z] + 2 * MARGIN}};
    g_autofree float complex *field =
        ULM_BUFFER(float complex, (size_t)p.size[0] * (size_t)p.size[1]);
    p.field = field;
    furnish(&p);
    const size_t count = (size_t)scene->frames, pixels = ulm_box_voxels(ulm_grid_box(&grid));
    *frames = (ulm_sweep_frames){grid, count,          ULM_BUFFER(float, count *pixels),
                                 NULL, scene->rate_hz, scene->wavelength_m};
    *truth = (ulm_sweep_result){grid, count, g_new(ulm_affine, count), .shape = p.shape};
    for (size_t f = 0; f < count; f++) {
        truth->poses[f] = ulm_hand_pose(scene, seed, (double)f);
        make_frame(&p, f, &truth->poses[f], frames->pixels + f * pixels);
    }
    ulm_sweep_find_live(frames);
}
