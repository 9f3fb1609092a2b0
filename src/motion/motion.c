#include "motion/motion.h"

#include "base/numeric.h"

const char *const ulm_motion_choices[] = {"auto", "none", "rigid", "nonrigid", "vessels", NULL};

static const double harmless = 0.1; /* wavelengths */

ulm_warp_kind ulm_warp_kind_for(ulm_motion_choice method) {
    return method == ULM_MOTION_RIGID      ? ULM_WARP_RIGID
           : method == ULM_MOTION_NONRIGID ? ULM_WARP_SUPPLE
                                           : ULM_WARP_AS_NEEDED;
}

/* The RMS over the grid, by Gauss's rule. */
static double size_of(const ulm_warp *warp, const ulm_grid *grid) {
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double at[3], place[3], displacement[3];
        ULM_EACH_AXIS (k)
            at[k] = (grid->size[k] - 1) * (corner >> k & 1 ? 0.79 : 0.21);
        ulm_warp_place(grid, at, place);
        ulm_warp_at(warp, place, displacement);
        sum += ulm_dot(displacement, displacement);
    }
    return sqrt(sum / 8);
}

/* On the line through the two found poses around the frame, or the nearest two. */
static ulm_warp warp_in(const GArray *found, size_t frame) {
    const ulm_pose *after = ULM_ITEMS(found, ulm_pose) + 1;
    while (after + 1 < ULM_ITEMS(found, ulm_pose) + found->len && after->frame < frame)
        after++;
    const double share =
        ((double)frame - (double)after[-1].frame) / (double)(after->frame - after[-1].frame);
    ulm_warp warp = {0};
    ulm_warp_add(&warp, 1 - CLAMP(share, -1, 2), &after[-1].warp);
    ulm_warp_add(&warp, CLAMP(share, -1, 2), &after->warp);
    return warp;
}

static void usual_shift(const GArray *found, double shift[3]) {
    g_autofree double *values = g_new(double, found->len);
    ULM_EACH_AXIS (k) {
        for (guint i = 0; i < found->len; i++)
            values[i] = g_array_index(found, ulm_pose, i).warp.terms[k][0];
        shift[k] = ulm_quantile(values, found->len, 0.5);
    }
}

static void record(const ulm_warp *warp, const ulm_imaging *imaging, ulm_frame_motion *out) {
    ulm_warp_turn(warp, out->turn_rad);
    ULM_EACH_AXIS (k) {
        out->shift_m[k] = warp->terms[k][0] * imaging->wavelength_m;
        out->turn_rad[k] *= imaging->wavelength_m / ulm_warp_radius_m(&imaging->grid);
    }
}

/* Measuring adds errors of its own. So if the tissue keeps near its mean, that stands for every
 * frame; and if that is near the reference, nothing does. Returns whether anything is left. */
static bool leave_harmless(const ulm_grid *grid, const ulm_frame_motion *frames, size_t count,
                           ulm_warp *warps) {
    ulm_warp mean = {0};
    double used = 0, farthest = 0;
    for (size_t f = 0; f < count; f++)
        used += frames[f].used;
    for (size_t f = 0; f < count; f++)
        ulm_warp_add(&mean, frames[f].used / fmax(used, 1), &warps[f]);
    for (size_t f = 0; f < count; f++) {
        ulm_warp swing = warps[f];
        ulm_warp_add(&swing, -1, &mean);
        farthest = fmax(farthest, frames[f].used * size_of(&swing, grid));
    }
    for (size_t f = 0; f < count && farthest < harmless / 2; f++)
        warps[f] = mean;
    double largest = 0;
    for (size_t f = 0; f < count; f++)
        largest = fmax(largest, frames[f].used * size_of(&warps[f], grid));
    return largest >= harmless;
}

static void move_points(const ulm_imaging *imaging, const ulm_warp *warps,
                        const ulm_frame_motion *frames, GArray *points) {
    const ulm_grid *grid = &imaging->grid;
    guint kept = 0;
    for (guint i = 0; i < points->len; i++) {
        ulm_point point = g_array_index(points, ulm_point, i);
        double at[3], place[3], displacement[3];
        ULM_EACH_AXIS (k)
            at[k] = (point.position_m[k] - grid->origin_m[k]) / grid->step_m[k];
        ulm_warp_place(grid, at, place);
        ulm_warp_at(&warps[point.frame], place, displacement);
        ULM_EACH_AXIS (k)
            if (frames[point.frame].corrected && !ulm_is_flat(imaging, k))
                point.position_m[k] -= displacement[k] * imaging->wavelength_m;
        if (frames[point.frame].used)
            g_array_index(points, ulm_point, kept++) = point;
    }
    g_array_set_size(points, kept);
}

void ulm_correct_motion(const ulm_registration *registration, const ulm_imaging *imaging,
                        const ulm_motion_options *options, GArray *points, GArray *frames) {
    const ulm_pose *poses = ULM_ITEMS(registration->poses, ulm_pose);
    const size_t n_poses = registration->poses->len;
    ulm_frame_motion *all = ULM_ITEMS(frames, ulm_frame_motion);
    g_autoptr(GArray) found = ULM_ARRAY(ulm_pose);
    for (size_t i = 0; i < n_poses; i++)
        g_array_append_vals(found, &poses[i], poses[i].found);
    for (guint f = 0; f < frames->len; f++)
        all[f] = (ulm_frame_motion){{NAN, NAN, NAN}, {NAN, NAN, NAN}, .used = true};
    /* Where most are lost, it is the speckle that changes, or the key frame that is odd. */
    if (found->len < 2 || 2 * (size_t)found->len < n_poses)
        return;
    g_autofree ulm_warp *warps = g_new(ulm_warp, frames->len);
    double usual[3];
    usual_shift(found, usual);
    for (guint f = 0; f < frames->len; f++) {
        const ulm_warp *w = &warps[f];
        const bool seen = poses[f * n_poses / frames->len].found;
        warps[f] = warp_in(found, f);
        const double shift[3] = {w->terms[0][0], w->terms[1][0], w->terms[2][0]};
        all[f].used = seen && ulm_distance(shift, usual) <= options->max_wavelengths;
        all[f].registered = seen && registration->registered;
        if (seen)
            record(w, imaging, &all[f]);
    }
    const bool corrected = options->method != ULM_MOTION_AUTO ||
                           leave_harmless(&imaging->grid, all, frames->len, warps);
    for (guint f = 0; f < frames->len; f++)
        all[f].corrected = corrected && all[f].used;
    move_points(imaging, warps, all, points);
}
