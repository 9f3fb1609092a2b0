#include "motion/register.h"

#include "base/points.h"
#include "motion/coarse.h"
#include "motion/patch.h"

enum { PATCHES_ALONG = 4, FEWEST_PATCHES = 4 };

static const double poses_per_second = 100, least_coherence = 0.7;

typedef struct {
    ulm_patch patch; /* only its box, on the other ranks */
    size_t block;
    ulm_match last;
} follower;

typedef struct {
    const ulm_field *field;
    const ulm_imaging *imaging;
    ulm_warp_kind kind;
    GArray *followers;
    size_t n_poses;
    ulm_match *matches; /* (pose, follower) */
    size_t *visits;     /* per block */
    ulm_box window;
    double *magnitudes; /* of the key frame, in that window */
} registrar;

static size_t count_poses(size_t frames, double frame_rate_hz) {
    const size_t stride = MIN((size_t)(frame_rate_hz / poses_per_second), frames / 2);
    return ulm_divide_up(frames, MAX(stride, 1));
}

size_t ulm_key_frame(size_t frames, double frame_rate_hz) {
    return ulm_spread_frame(&(ulm_field){.frames = frames}, 0, count_poses(frames, frame_rate_hz));
}

double ulm_warp_radius_m(const ulm_grid *grid) {
    double radius_m = 0;
    ULM_EACH_AXIS (k)
        radius_m = fmax(radius_m, grid->size[k] * grid->step_m[k] / 2);
    return radius_m;
}

void ulm_warp_place(const ulm_grid *grid, const double at[3], double place[3]) {
    ULM_EACH_AXIS (k)
        place[k] = (at[k] - (grid->size[k] - 1) / 2.0) * grid->step_m[k] / ulm_warp_radius_m(grid);
}

/* Each lies in one block's core, and far enough inside the grid to move. */
static void lay_patches(const registrar *r, size_t block) {
    const ulm_blocks *blocks = &r->field->blocks;
    int inwards[3], edge[3], parts[3];
    ULM_EACH_AXIS (k)
        inwards[k] = -MIN(ulm_in_voxels(r->imaging, k, 3, 3, 24), blocks->whole.size[k] / 6);
    const ulm_box room =
        ulm_box_overlap(ulm_block_core(blocks, block), ulm_box_grow(blocks->whole, inwards));
    ULM_EACH_AXIS (k) {
        const int most = (PATCHES_ALONG - 1) / blocks->along[k] + 1;
        edge[k] = ulm_in_voxels(r->imaging, k, k == ULM_Z ? 4 : 6, 6, ULM_LARGEST_PATCH);
        parts[k] = CLAMP((room.size[k] + 3 * edge[k] / 4) / edge[k], 1, most);
        if (room.size[k] < (ulm_is_flat(r->imaging, k) ? 1 : 4))
            return;
    }
    for (int i = 0; i < parts[0] * parts[1] * parts[2]; i++) {
        follower f = {{ulm_box_part(room.size, parts, (size_t)i)}, block};
        ulm_box *box = &f.patch.box;
        ULM_EACH_AXIS (k) {
            const int size = MIN(box->size[k], edge[k]);
            box->low[k] += room.low[k] + (box->size[k] - size) / 2;
            box->size[k] = size;
        }
        g_array_append_val(r->followers, f);
    }
}

static void take_magnitudes(const ulm_scenery *from, ulm_box part, ulm_box window, double *out) {
    g_autofree float complex *values = g_new0(float complex, ulm_box_voxels(part) + 1);
    ulm_scenery_copy(from, part, values);
    ULM_EACH_ROW (part, y, z)
        for (int x = part.low[ULM_X]; x < part.low[ULM_X] + part.size[ULM_X]; x++) {
            const float complex value = values[ulm_box_index(part, x, y, z)];
            out[ulm_box_index(window, x, y, z)] =
                sqrt(ulm_square(crealf(value)) + ulm_square(cimagf(value)));
        }
}

static void visit(void *context, size_t block, size_t frame, const ulm_piece *pieces,
                  size_t count) {
    registrar *r = context;
    const ulm_blocks *blocks = &r->field->blocks;
    const ulm_scenery scenery = {pieces, count, ulm_block_extent(blocks, block)};
    const size_t pose = r->visits[block]++;
    (void)frame;
    if (pose == 0 && r->magnitudes)
        take_magnitudes(&scenery, ulm_box_overlap(ulm_block_core(blocks, block), r->window),
                        r->window, r->magnitudes);
    for (guint i = 0; i < r->followers->len; i++) {
        follower *f = &g_array_index(r->followers, follower, i);
        if (f->block != block)
            continue;
        if (pose == 0)
            f->patch = ulm_patch_cut(&scenery, f->patch.box);
        const ulm_match match = ulm_patch_find(&f->patch, &scenery, f->last);
        r->matches[pose * r->followers->len + i] = match;
        f->last = match.coherence >= least_coherence ? match : f->last;
    }
}

static void share_matches(const registrar *r, ulm_match *matches, size_t count) {
    ulm_sum(r->field->comm, (double *)matches, count * sizeof *matches / sizeof(double));
}

static double voxel_size(const registrar *r, int axis) {
    return r->imaging->grid.step_m[axis] / r->imaging->wavelength_m;
}

static void place_of(const registrar *r, guint i, const double shift[3], double place[3]) {
    const ulm_box box = g_array_index(r->followers, follower, i).patch.box;
    double at[3];
    ULM_EACH_AXIS (k)
        at[k] = box.low[k] + (box.size[k] - 1) / 2.0 + shift[k];
    ulm_warp_place(&r->imaging->grid, at, place);
}

/* Matches in the reference give the way there from the key frame, if `to_reference` is NULL. Those
 * in another frame give the way from the reference to that. Returns how many agree. */
static size_t fit(const registrar *r, const ulm_match *matches, const ulm_warp *to_reference,
                  ulm_warp *warp) {
    g_autofree ulm_landmark *landmarks = g_new0(ulm_landmark, r->followers->len + 1);
    size_t count = 0;
    for (guint i = 0; i < r->followers->len; i++) {
        if (matches[i].coherence < least_coherence)
            continue;
        ulm_landmark *landmark = &landmarks[count++];
        place_of(r, i, (double[3]){0}, landmark->place);
        if (to_reference) {
            ulm_warp_at(to_reference, landmark->place, landmark->displacement);
            place_of(r, i, matches[i].shift, landmark->place);
        }
        ULM_EACH_AXIS (k)
            landmark->displacement[k] =
                matches[i].shift[k] * voxel_size(r, k) - landmark->displacement[k];
    }
    return ulm_warp_fit(landmarks, count, r->kind, warp);
}

/* Starts from `warp`, and improves it. Patches that a rotation has taken far are found later. */
static size_t look_in(const registrar *r, const ulm_scenery *reference, ulm_warp *warp) {
    g_autofree ulm_match *matches = g_new(ulm_match, r->followers->len + 1);
    size_t agreeing = 0, before = 0;
    do {
        for (guint i = 0; i < r->followers->len; i++) {
            const ulm_patch *patch = &g_array_index(r->followers, follower, i).patch;
            ulm_match start = {0};
            double place[3];
            place_of(r, i, start.shift, place);
            ulm_warp_at(warp, place, start.shift);
            ULM_EACH_AXIS (k)
                start.shift[k] = ulm_is_flat(r->imaging, k) ? 0 : start.shift[k] / voxel_size(r, k);
            matches[i] = patch->basis ? ulm_patch_find(patch, reference, start) : (ulm_match){0};
        }
        share_matches(r, matches, r->followers->len);
        before = agreeing;
        agreeing = fit(r, matches, NULL, warp);
    } while (agreeing > before);
    return agreeing;
}

/* `usable` patches can be followed within the ensemble. */
static bool find_reference(const registrar *r, const float complex *reference, size_t usable,
                           ulm_warp *warp) {
    const ulm_box whole = r->field->blocks.whole;
    const ulm_scenery scenery = {&(ulm_piece){reference, whole, whole}, 1, whole};
    size_t agreeing = look_in(r, &scenery, warp);
    if (4 * agreeing < 3 * usable) {
        g_autofree double *theirs = g_new(double, ulm_box_voxels(r->window));
        double shift[3];
        ulm_warp far = {0};
        ulm_sum(r->field->comm, r->magnitudes, ulm_box_voxels(r->window));
        take_magnitudes(&scenery, r->window, r->window, theirs);
        ulm_coarse_shift(r->window, r->magnitudes, theirs, shift);
        ULM_EACH_AXIS (k)
            far.terms[k][0] = shift[k] * voxel_size(r, k);
        const size_t there = look_in(r, &scenery, &far);
        *warp = there > agreeing ? far : *warp;
        agreeing = MAX(agreeing, there);
    }
    return agreeing >= MAX(FEWEST_PATCHES, usable / 3);
}

static void find_poses(const registrar *r, const float complex *reference, ulm_registration *out) {
    const size_t row = r->followers->len;
    ulm_warp to_reference = {0}, ignored;
    const size_t usable = fit(r, r->matches + row, &to_reference, &ignored);
    if (usable < FEWEST_PATCHES)
        return;
    out->registered = !reference || find_reference(r, reference, usable, &to_reference);
    to_reference = out->registered ? to_reference : (ulm_warp){0};
    for (size_t i = 0; i < r->n_poses; i++) {
        ulm_pose pose = {ulm_spread_frame(r->field, i, r->n_poses)};
        pose.found = fit(r, r->matches + i * row, &to_reference, &pose.warp) >=
                     MAX(FEWEST_PATCHES - 1, usable / 3);
        g_array_append_val(out->poses, pose);
    }
}

void ulm_register(const ulm_field *field, bool summed, const ulm_imaging *imaging,
                  double frame_rate_hz, const float complex *reference, ulm_warp_kind kind,
                  ulm_registration *out) {
    g_autoptr(GArray) followers = ULM_ARRAY(follower);
    registrar r = {field,
                   imaging,
                   kind,
                   followers,
                   count_poses(field->frames, frame_rate_hz),
                   .window = ulm_coarse_window(&imaging->grid)};
    *out = (ulm_registration){g_array_set_size(out->poses, 0)};
    for (size_t block = 0; block < field->blocks.count; block++)
        lay_patches(&r, block);
    if (followers->len < FEWEST_PATCHES || r.n_poses < 2)
        return;
    r.matches = g_new0(ulm_match, r.n_poses * followers->len);
    r.visits = g_new0(size_t, field->blocks.count);
    r.magnitudes = reference ? g_new0(double, ulm_box_voxels(r.window)) : NULL;
    (summed ? ulm_field_visit_sum : ulm_field_visit)(field, r.n_poses, visit, &r);
    share_matches(&r, r.matches, r.n_poses * followers->len);
    find_poses(&r, reference, out);
    for (guint i = 0; i < followers->len; i++)
        ulm_patch_clear(&g_array_index(followers, follower, i).patch);
    g_free(r.matches);
    g_free(r.visits);
    g_free(r.magnitudes);
}
