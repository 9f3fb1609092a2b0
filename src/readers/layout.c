#include "readers/layout.h"

#include "kernels/kernels.h"

#include <string.h>

static const char *const role_names[ULM_ROLES] = {"x",    "y",       "z",      "frame",
                                                  "wave", "channel", "sample", "iq"};

void ulm_layout_clear(ulm_layout *layout) {
    ulm_slab_clear(&layout->slab);
    g_clear_pointer(&layout->array, ulm_array_free);
}

static ulm_status find_role(const ulm_layout *layout, const char *name, int *role, ulm_error *err) {
    for (*role = 0; *role < ULM_ROLES; ++*role)
        if (g_ascii_strcasecmp(name, role_names[*role]) == 0)
            return layout->axes[*role].count ? ulm_refuse(err, "%s is named twice", name) : ULM_OK;
    return ulm_refuse(err, "'%s' is none of x, y, z, frame, wave, channel, sample and iq", name);
}

/* `name` is one role, or several joined by '*', of which one may have an unknown count. */
static ulm_status name_axis(ulm_layout *layout, const char *name, int stored, const size_t *known,
                            ulm_error *err) {
    if (g_str_equal(name, "1") && (stored < 0 || layout->array->size[stored] == 1))
        return ULM_OK;
    g_auto(GStrv) factors = g_strsplit(name, "*", ULM_ROLES);
    const size_t n = g_strv_length(factors), size = stored >= 0 ? layout->array->size[stored] : 1;
    int roles[ULM_ROLES] = {0}, unknown = -1;
    size_t rest = size;
    for (size_t i = 0; i < n; i++) {
        ULM_TRY(find_role(layout, g_strstrip(factors[layout->array->from_matlab ? i : n - 1 - i]),
                          &roles[i], err));
        const size_t count = roles[i] == ULM_IQ ? 2 : known && n > 1 ? known[roles[i]] : 0;
        if (count == 0 && unknown >= 0)
            return ulm_refuse(err, "nothing says how to split %s", name);
        if (stored < 0 && roles[i] != ULM_FRAME && roles[i] != ULM_WAVE)
            return ulm_refuse(err, "it has too few axes");
        unknown = count ? unknown : roles[i];
        layout->axes[roles[i]].count = MAX(count, 1);
        rest /= MAX(count, 1);
    }
    if (unknown >= 0)
        layout->axes[unknown].count = rest;
    size_t step = 1;
    for (size_t i = 0; i < n; step *= layout->axes[roles[i++]].count) {
        layout->axes[roles[i]].stored = MAX(stored, 0);
        layout->axes[roles[i]].step = stored >= 0 ? step : 0;
    }
    return step == size && size > 0 ? ULM_OK : ulm_refuse(err, "%s cannot be %zu long", name, size);
}

static ulm_status name_axes(ulm_layout *layout, const char *names, const size_t *known,
                            ulm_error *err) {
    const ulm_array *array = layout->array;
    const ulm_axis *axes = memset(layout->axes, 0, sizeof layout->axes);
    g_auto(GStrv) words = g_regex_split_simple("(?<![*\\s])\\s+(?![*\\s])", names, G_REGEX_RAW, 0);
    const int count = (int)g_strv_length(words);
    for (int i = 0; i < count; i++) /* fastest first */
        ULM_TRY(name_axis(layout, words[array->from_matlab ? i : count - 1 - i],
                          array->rank - 1 - i, known, err));
    for (int k = 0; k < array->rank - count; k++)
        if (array->size[k] != 1)
            return ulm_refuse(err, "it has more axes than that");
    const bool spatial = axes[ULM_X].step || axes[ULM_Y].step || axes[ULM_Z].step;
    const bool channels = axes[ULM_CHANNEL].step && axes[ULM_SAMPLE].step && !spatial;
    const bool volumes = axes[ULM_X].step && axes[ULM_Z].step && !axes[ULM_SAMPLE].step &&
                         axes[ULM_CHANNEL].count <= 1 && axes[ULM_WAVE].count <= 1;
    if (!channels && !volumes)
        return ulm_refuse(err, "channel data needs channel and sample, and volumes need x and z");
    if (axes[ULM_IQ].step && array->is_complex)
        return ulm_refuse(err, "complex values have no iq axis");
    for (int role = 0; role < ULM_ROLES; role++)
        layout->axes[role].count = MAX(axes[role].count, 1);
    return ULM_OK;
}

ulm_status ulm_layout_name_axes(ulm_layout *layout, const char *names, const size_t *known,
                                ulm_error *err) {
    g_autofree char *shape = ulm_array_describe(layout->array);
    g_autofree char *place = g_strdup_printf("an array of %s is not (%s)", shape, names);
    return ulm_error_at(name_axes(layout, names, known, err), place, err);
}

/* Where waves are interleaved with samples, one read serves them all. */
static bool reads_by_wave(const ulm_layout *layout) {
    const ulm_axis *axes = layout->axes;
    return axes[ULM_WAVE].stored < MIN(axes[ULM_CHANNEL].stored, axes[ULM_SAMPLE].stored) &&
           axes[ULM_WAVE].stored > axes[ULM_FRAME].stored;
}

double ulm_layout_bytes(const ulm_layout *layout) {
    const size_t parts =
        layout->axes[ULM_FRAME].count * (reads_by_wave(layout) ? layout->axes[ULM_WAVE].count : 1);
    return layout->array->cache_bytes +
           ulm_array_bytes(layout->array) / (double)parts * ULM_LANE_FRAMES;
}

/* Brings some frames into the slab. Gives where the first starts, and each role's stride. */
static ulm_status view_frames(ulm_layout *layout, ulm_channel_request request, const char *parts[2],
                              ptrdiff_t strides[ULM_ROLES], ulm_error *err) {
    const bool one_wave = reads_by_wave(layout);
    ulm_extent box = {.count = {1, 1, 1, 1, 1, 1}};
    for (int role = 0; role < ULM_ROLES; role++) {
        const ulm_axis *axis = &layout->axes[role];
        const bool is_wave = role == ULM_WAVE && one_wave;
        const size_t count = role == ULM_FRAME ? request.frames : is_wave ? 1 : axis->count;
        box.start[axis->stored] += axis->step * (role == ULM_FRAME ? request.first_frame
                                                 : is_wave         ? request.wave
                                                                   : 0);
        box.count[axis->stored] += axis->step * (count - 1);
    }
    ULM_TRY(ulm_array_view(layout->array, &box, &layout->slab, parts, err));
    ptrdiff_t offset = 0;
    for (int role = 0; role < ULM_ROLES; role++) {
        const ulm_axis *axis = &layout->axes[role];
        strides[role] = (ptrdiff_t)axis->step * layout->slab.stride[axis->stored];
        offset += axis->reversed ? (ptrdiff_t)(axis->count - 1) * strides[role] : 0;
        strides[role] *= axis->reversed ? -1 : 1;
    }
    offset += one_wave ? 0 : (ptrdiff_t)request.wave * strides[ULM_WAVE];
    parts[1] = strides[ULM_IQ] ? parts[0] + strides[ULM_IQ] : parts[1];
    for (int part = 0; part < 2 && parts[part]; part++)
        parts[part] += offset;
    return ULM_OK;
}

ulm_status ulm_layout_read_channels(ulm_layout *layout, ulm_channel_request request,
                                    ulm_channel_view *view, ulm_error *err) {
    const char *parts[2];
    ptrdiff_t strides[ULM_ROLES];
    ULM_TRY(view_frames(layout, request, parts, strides, err));
    view->type = layout->array->type;
    for (size_t f = 0; f < request.frames; f++) {
        view->frames[f] = (ulm_stored_frame){.channel_stride = strides[ULM_CHANNEL],
                                             .sample_stride = strides[ULM_SAMPLE]};
        for (int part = 0; part < 2 && parts[part]; part++)
            view->frames[f].parts[part] = parts[part] + (ptrdiff_t)f * strides[ULM_FRAME];
    }
    return ULM_OK;
}

/* The loops nest so that what one plane of the source has in the caches is used before it leaves.
 */
static void copy_frames(const ulm_layout *layout, const char *const parts[2],
                        const ptrdiff_t strides[ULM_ROLES], bool conjugate,
                        const ulm_volumes *target) {
    const ulm_kernels *kernels = ulm_best_kernels();
    const ulm_box box = target->box;
    const int outer = labs(strides[ULM_Y]) > labs(strides[ULM_Z]) ? ULM_Y : ULM_Z,
              inner = 3 - outer;
    int at[3] = {box.low[ULM_X]};
    for (at[outer] = box.low[outer]; at[outer] < box.low[outer] + box.size[outer]; at[outer]++)
        for (size_t f = 0; f < target->frames; f++)
            for (at[inner] = box.low[inner]; at[inner] < box.low[inner] + box.size[inner];
                 at[inner]++) {
                const ptrdiff_t offset = (ptrdiff_t)f * strides[ULM_FRAME] + at[0] * strides[0] +
                                         at[1] * strides[1] + at[2] * strides[2];
                kernels->to_complex(
                    layout->array->type, parts[0] + offset, parts[1] ? parts[1] + offset : NULL,
                    strides[ULM_X], (size_t)box.size[ULM_X], conjugate ? -1 : 1,
                    ulm_volume(target, f, 0) + ulm_box_index(box, at[0], at[1], at[2]));
            }
}

ulm_status ulm_layout_read_volumes(ulm_layout *layout, size_t first, bool conjugate,
                                   const ulm_volumes *target, ulm_error *err) {
    const char *parts[2];
    ptrdiff_t strides[ULM_ROLES];
    ULM_TRY(
        view_frames(layout, (ulm_channel_request){0, first, target->frames}, parts, strides, err));
    copy_frames(layout, parts, strides, conjugate, target);
    return ULM_OK;
}
