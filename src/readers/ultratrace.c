/* ultratrace's beamformed acquisitions: many in one file, with a pause after each. */
#include "readers/format.h"

#include <string.h>

typedef struct {
    GPtrArray *names;
    size_t in_hand;
} ultratrace;

static char *path_of(const GPtrArray *names, size_t index, const char *leaf) {
    return g_strdup_printf("acquisitions/%s/meta/%s", (char *)names->pdata[index], leaf);
}

/* Those that have been beamformed. */
static GPtrArray *list_acquisitions(hid_t file) {
    g_auto(ulm_h5) group = H5Gopen2(file, "acquisitions", H5P_DEFAULT);
    GPtrArray *names = ulm_h5_children(group);
    for (guint i = names->len; i-- > 0;) {
        g_autofree char *path = path_of(names, i, "compound_image");
        if (!ulm_h5_has(file, path))
            g_ptr_array_remove_index(names, i);
    }
    return names;
}

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    g_autoptr(GPtrArray) names = file->kind == ULM_HDF5 ? list_acquisitions(file->file) : NULL;
    return !stated->variables && names && names->len > 0;
}

/* Each coordinate is stored for every voxel, as (z, y, x) or (z, x): not in the image's order. */
static ulm_status read_grid(const ulm_recording *recording, size_t index, ulm_grid *grid,
                            ulm_error *err) {
    const ultratrace *state = recording->state;
    const char *const leaves[3] = {"grid/x", "grid/y", "grid/z"};
    double farthest = 0;
    ULM_EACH_AXIS (k) {
        g_autofree char *path = path_of(state->names, index, leaves[k]);
        const ulm_h5_shape shape = ulm_h5_shape_of(recording->container.file, path);
        g_auto(ulm_h5) dataset = H5Dopen2(recording->container.file, path, H5P_DEFAULT);
        const int axis = k == ULM_Z ? 0 : shape.rank - 1 - k;
        if (k == ULM_Y && shape.rank < 3 && grid->size[k] == 1)
            continue;
        hsize_t last[3] = {0}, one[3] = {1, 1, 1};
        double ends[2];
        if (shape.rank < 2 || shape.rank > 3 || shape.size[axis] != (hsize_t)grid->size[k])
            return ulm_refuse(err, "%s does not match its image", path);
        last[axis] = shape.size[axis] - 1;
        if (ulm_h5_read_box(dataset, H5T_NATIVE_DOUBLE, (hsize_t[3]){0}, one, &ends[0]) < 0 ||
            ulm_h5_read_box(dataset, H5T_NATIVE_DOUBLE, last, one, &ends[1]) < 0)
            return ulm_refuse(err, "cannot read %s: %s", path, ulm_h5_cause());
        grid->origin_m[k] = ends[0];
        grid->step_m[k] = (ends[1] - ends[0]) / MAX(grid->size[k] - 1, 1);
        farthest = fmax(farthest, fmax(fabs(ends[0]), fabs(ends[1])));
    }
    for (int k = 0; k < 3 && farthest >= 1; k++) { /* no scan is a metre deep: millimetres */
        grid->origin_m[k] *= 1e-3;
        grid->step_m[k] *= 1e-3;
    }
    return ULM_OK;
}

static ulm_status take_in_hand(ulm_recording *recording, size_t index, ulm_error *err) {
    ultratrace *state = recording->state;
    g_autofree char *path = path_of(state->names, index, "compound_image");
    ulm_layout *layout = ulm_layout_of(recording, 0);
    const ulm_layout last = *layout;
    state->in_hand = SIZE_MAX;
    ulm_layout_clear(layout);
    ULM_TRY(ulm_container_array(&recording->container, path, &layout->array, err));
    ULM_TRY(ulm_layout_name_axes(layout, layout->array->rank > 3 ? "frame y z x" : "frame z x",
                                 NULL, err));
    ULM_EACH_AXIS (k) {
        if (last.axes[k].count && last.axes[k].count != layout->axes[k].count)
            return ulm_refuse(err, "%s differs in shape from the others", path);
        layout->axes[k].reversed = last.axes[k].reversed;
    }
    state->in_hand = index;
    return ULM_OK;
}

static ulm_status open_ultratrace(ulm_recording *recording, const ulm_stated *stated,
                                  ulm_error *err) {
    ultratrace *state = recording->state = g_new0(ultratrace, 1);
    (void)stated;
    state->names = list_acquisitions(recording->container.file);
    g_array_set_size(recording->layouts, 1);
    for (size_t i = 0, frames = 0; i < state->names->len; i++) {
        ULM_TRY(take_in_hand(recording, i, err));
        ULM_TRY(ulm_take_layout(recording, NULL, err));
        ulm_grid grid = recording->grid;
        ULM_TRY(read_grid(recording, i, &grid, err));
        if (i > 0 && ulm_distance(grid.origin_m, recording->grid.origin_m) > 1e-7)
            return ulm_refuse(err, "acquisition %s has another grid",
                              (char *)state->names->pdata[i]);
        if (i > 0)
            g_array_append_vals(recording->pauses, &(ulm_pause){frames}, 1);
        recording->grid = grid;
        recording->frames = frames += recording->frames;
    }
    return ULM_OK;
}

static void close_ultratrace(void *state) {
    g_ptr_array_unref(((ultratrace *)state)->names);
    g_free(state);
}

static ulm_status turn_to(ulm_recording *recording, size_t *frame, ulm_error *err) {
    const ulm_pause *pauses = ULM_ITEMS(recording->pauses, ulm_pause);
    size_t index = 0;
    while (index < recording->pauses->len && pauses[index].frame <= *frame)
        index++;
    *frame -= index ? pauses[index - 1].frame : 0;
    return index == ((ultratrace *)recording->state)->in_hand ? ULM_OK
                                                              : take_in_hand(recording, index, err);
}

const ulm_format ulm_ultratrace_format = {"ultratrace volumes", recognizes, open_ultratrace,
                                          close_ultratrace, .turn_to = turn_to};
