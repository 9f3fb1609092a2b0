/* Reads the receive buffers of a Verasonics Vantage: RcvData in a workspace or in a data file, or
 * raw files beside a workspace. A buffer is a ring of frames, each of which may stack many volumes.
 */
#include "readers/vantage_setup.h"

typedef struct {
    ulm_array *array; /* (frame, channel, row) */
    GArray *steps;
    size_t frames, oldest, volumes; /* the last is per frame */
} buffer;

typedef struct {
    GArray *buffers;
    size_t period; /* the steps in a volume */
    GArray *waves; /* size_t: those of them that have rows of their own */
    ulm_slab slabs[ULM_LANE_FRAMES];
    const ulm_array *in_slab[ULM_LANE_FRAMES];
} verasonics;

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    const bool script = stated->setup || ulm_has_vantage_script(file);
    if (!ulm_is_matlab(file))
        return false;
    return stated->variables ? script && !g_str_has_prefix(stated->variables[0], "IQ")
                             : ulm_container_has(file, "RcvData") ||
                                   (script && ulm_container_has(file, "RF_frames"));
}

static double raw_size(ulm_container *file, const char *name, size_t number) {
    const double size = ulm_mat_number(ulm_container_variable(file, name), number - 1, 0);
    return size >= 1 && size < 1e10 ? size : 0;
}

/* Leaves *array NULL if that buffer was not saved. */
static ulm_status open_buffer(ulm_recording *recording, const ulm_stated *stated, size_t number,
                              ulm_array **array, ulm_error *err) {
    ulm_container *file = &recording->container;
    const char *variable = ulm_stated_variable(stated, "RcvData");
    if (stated->variables || ulm_container_has(file, variable)) {
        g_autofree char *name = g_strdup_printf("%s{%zu}", variable, number);
        /* A data file may hold its one buffer bare. */
        if (ulm_container_array(file, name, array, err) != ULM_OK && stated->buffer > 0)
            return ulm_container_array(file, variable, array, err);
        return ULM_OK;
    }
    g_autofree char *folder = g_path_get_dirname(file->path);
    g_autofree char *path = g_strdup_printf("%s/RF_data_%zu.bin", folder, number);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return ULM_OK;
    const ulm_array like = {3,
                            {(size_t)raw_size(file, "RF_frames", number),
                             (size_t)raw_size(file, "RF_cols", number),
                             (size_t)raw_size(file, "RF_rows", number)},
                            ULM_I16,
                            .from_matlab = true};
    g_ptr_array_add(recording->companions, g_strdup(path));
    return ulm_error_at(ulm_array_in_file(&like, path, 0, array, err), path, err);
}

static ulm_status check_buffer(const buffer *b, size_t number, size_t period, ulm_error *err) {
    const ulm_array *array = b->array;
    if (array->rank < 2 || array->rank > 3 || array->is_complex || ulm_array_bytes(array) == 0)
        return ulm_refuse(err, "buffer %zu must be real, as (row, channel, frame)", number);
    if (b->steps->len % period)
        return ulm_refuse(err,
                          "buffer %zu has %u acquisitions a frame, which %zu firings do not divide",
                          number, b->steps->len, period);
    for (guint i = 0; i < b->steps->len; i++) {
        const ulm_vantage_step *step = &g_array_index(b->steps, ulm_vantage_step, i);
        if (step->first_row + step->rows > array->size[array->rank - 1])
            return ulm_refuse(err, "Receive(%zu) ends past the %zu rows of buffer %zu",
                              step->receive + 1, array->size[array->rank - 1], number);
    }
    return ULM_OK;
}

/* Buffers that take turns at one sequence follow one another; others are the user's choice. */
static bool runs_on(const verasonics *v, const ulm_vantage *script, const buffer *next) {
    const buffer *first = ULM_ITEMS(v->buffers, buffer);
    bool same =
        next->steps->len % v->period == 0 && next->array->type == first->array->type &&
        next->array->size[next->array->rank - 2] == first->array->size[first->array->rank - 2];
    for (guint i = 0; same && i < next->steps->len; i++)
        same = ulm_vantage_alike(script, &g_array_index(next->steps, ulm_vantage_step, i),
                                 &g_array_index(first->steps, ulm_vantage_step, i % v->period));
    return same;
}

static ulm_status add_buffer(ulm_recording *recording, const ulm_stated *stated,
                             const ulm_vantage *script, size_t number, ulm_error *err) {
    verasonics *v = recording->state;
    g_autoptr(GArray) steps = ULM_ARRAY(ulm_vantage_step);
    ulm_array *array = NULL;
    ULM_TRY(ulm_vantage_steps(script, number, steps, err));
    if (steps->len > 0)
        ULM_TRY(open_buffer(recording, stated, number, &array, err));
    if (!array)
        return ULM_OK;
    g_array_append_vals(recording->layouts, &(ulm_layout){array}, 1);
    g_array_append_vals(v->buffers, &(buffer){array, g_array_ref(steps)}, 1);
    buffer *b = &g_array_index(v->buffers, buffer, v->buffers->len - 1);
    if (v->buffers->len == 1)
        v->period = stated->firings_per_frame > 0 ? (size_t)stated->firings_per_frame
                                                  : ulm_vantage_period(script, steps);
    ULM_TRY(check_buffer(b, number, v->buffers->len == 1 ? v->period : 1, err));
    if (v->buffers->len > 1 && !runs_on(v, script, b))
        return ulm_refuse(err, "input.buffer is needed: its buffers hold different sequences");
    b->frames = array->rank == 3 ? array->size[0] : 1;
    b->volumes = steps->len / v->period;
    /* A set-up file's own lastFrame says nothing of a data file. */
    const double newest = ulm_mat_scalar(
        ulm_mat_field(ulm_container_variable(&recording->container, "Resource"), 0, "RcvBuffer"),
        number - 1, "lastFrame", 0);
    b->oldest = newest >= 1 && newest < (double)b->frames ? (size_t)newest : 0;
    if ((double)b->frames * (double)b->volumes + (double)recording->frames > ULM_MOST_FRAMES)
        return ulm_refuse(err, "buffer %zu has %zu frames, which is past the limit", number,
                          b->frames);
    recording->frames += b->frames * b->volumes;
    ulm_layout *layout = ulm_layout_of(recording, v->buffers->len - 1);
    layout->axes[ULM_FRAME].count = b->frames * b->volumes; /* for the estimate of memory */
    return ULM_OK;
}

static void take_timing(ulm_recording *recording) {
    const verasonics *v = recording->state;
    g_autofree double *periods_s = g_new0(double, recording->frames);
    double *period_s = periods_s;
    for (guint i = 0; i < v->buffers->len; i++) {
        const buffer *b = &g_array_index(v->buffers, buffer, i);
        for (size_t step = 0; step < b->frames * b->steps->len; step++)
            period_s[step / v->period] +=
                g_array_index(b->steps, ulm_vantage_step, step % b->steps->len).interval_s;
        period_s += b->frames * b->volumes;
        if (i + 1 < v->buffers->len)
            period_s[-1] = NAN;
    }
    ulm_take_periods(recording, periods_s);
    /* With no timing, a transfer still parts one stack of volumes from the next. */
    for (size_t i = 0, frame = 0; isnan(recording->frame_rate_hz) && i < v->buffers->len; i++) {
        const buffer *b = &g_array_index(v->buffers, buffer, i);
        for (size_t f = 0; f < b->frames; f++, frame += b->volumes)
            if (frame > 0 && (f == 0 || b->volumes > 1))
                g_array_append_vals(recording->pauses, &(ulm_pause){frame}, 1);
    }
}

/* Raw files may leave out the channels that no element uses. */
static ulm_status describe(ulm_recording *recording, const ulm_vantage *script, size_t number,
                           ulm_error *err) {
    verasonics *v = recording->state;
    const buffer *b = ULM_ITEMS(v->buffers, buffer);
    const size_t stored = b->array->size[b->array->rank - 2];
    ulm_mat *masks = ulm_container_variable(&recording->container, "NonzeroRFcolumns");
    ulm_mat *mask = ulm_container_has(&recording->container, "RcvData")
                        ? NULL
                        : ulm_mat_cell(masks, number - 1);
    const size_t channels = mask ? ulm_mat_count(mask) : stored;
    g_autofree int *places = g_new0(int, ulm_mat_count(mask) + 1);
    size_t saved = 0;
    for (size_t c = 0; c < ulm_mat_count(mask); c++)
        places[c] = ulm_mat_number(mask, c, 0) != 0 ? (int)saved++ : -1;
    if (mask && saved != stored)
        return ulm_refuse(err, "NonzeroRFcolumns marks %zu channels, but RF_cols is %zu", saved,
                          stored);
    const ulm_vantage_step *steps = ULM_ITEMS(b->steps, ulm_vantage_step);
    ULM_TRY(ulm_vantage_describe(script, steps, v->period, channels, recording, err));
    const ulm_acquisition *a = &recording->acquisition;
    for (size_t i = 0; mask && i < a->n_waves * a->n_elements; i++)
        recording->columns[i] = recording->columns[i] < 0 ? -1 : places[recording->columns[i]];
    for (size_t i = 0; i < v->period; i++)
        if (!steps[i].adds)
            g_array_append_val(v->waves, i);
    take_timing(recording);
    return ULM_OK;
}

static ulm_status open_verasonics(ulm_recording *recording, const ulm_stated *stated,
                                  ulm_error *err) {
    enum { MOST_BUFFERS = 256 };
    verasonics *v = recording->state = g_new0(verasonics, 1);
    v->buffers = ULM_ARRAY(buffer);
    v->waves = ULM_ARRAY(size_t);
    ulm_container *setup = NULL;
    ulm_vantage script;
    ULM_TRY(ulm_vantage_setup(recording, stated, &setup, &script, err));
    double last = 1;
    for (size_t i = 0; i < ulm_mat_count(script.receive); i++)
        last = fmax(last, fmin(ulm_mat_scalar(script.receive, i, "bufnum", 1), MOST_BUFFERS));
    size_t first = 0;
    for (size_t number = 1; number <= (size_t)last; number++) {
        if (stated->buffer < 0 || number == (size_t)stated->buffer)
            ULM_TRY(add_buffer(recording, stated, &script, number, err));
        first = first == 0 && v->buffers->len > 0 ? number : first;
    }
    if (first == 0)
        return ulm_refuse(err, "holds the samples of no buffer that the events fill%s",
                          stated->buffer > 0 ? " and input.buffer names" : "");
    return describe(recording, &script, first, err);
}

static void close_verasonics(void *state) {
    verasonics *v = state;
    for (guint i = 0; i < v->buffers->len; i++)
        g_array_unref(g_array_index(v->buffers, buffer, i).steps);
    for (size_t i = 0; i < ULM_LANE_FRAMES; i++)
        ulm_slab_clear(&v->slabs[i]);
    g_array_unref(v->buffers);
    g_array_unref(v->waves);
    g_free(v);
}

/* Volumes that follow one another in one frame of a buffer. */
typedef struct {
    const buffer *buffer;
    size_t frame, volumes;
    const ulm_vantage_step *steps;
} stack;

static stack stack_from(const verasonics *v, size_t volume, size_t most) {
    const buffer *b = ULM_ITEMS(v->buffers, buffer);
    for (; volume >= b->frames * b->volumes; b++)
        volume -= b->frames * b->volumes;
    const size_t within = volume % b->volumes;
    return (stack){b, (b->oldest + volume / b->volumes) % b->frames, MIN(most, b->volumes - within),
                   ULM_ITEMS(b->steps, ulm_vantage_step) + within * v->period};
}

/* Reads all of the stack's rows at once: runs are long, and the other waves find theirs in the
 * lane's slab. */
static ulm_status view_stack(ulm_recording *recording, stack s, size_t wave, size_t lane,
                             ulm_stored_frame *frames, ulm_error *err) {
    verasonics *v = recording->state;
    ulm_array *array = s.buffer->array;
    size_t first = SIZE_MAX, end = 0;
    for (size_t i = 0; i < s.volumes * v->period; i++) {
        first = MIN(first, s.steps[i].first_row);
        end = MAX(end, s.steps[i].first_row + s.steps[i].rows);
    }
    const int rows = array->rank - 1;
    ulm_extent box = {{s.frame}, {1}};
    box.count[rows - 1] = array->size[rows - 1];
    box.start[rows] = first;
    box.count[rows] = end - first;
    ulm_slab *slab = &v->slabs[lane];
    if (v->in_slab[lane] != array)
        ulm_slab_clear(slab);
    v->in_slab[lane] = array;
    const char *parts[2];
    ULM_TRY(ulm_array_view(array, &box, slab, parts, err));

    const ptrdiff_t row = slab->stride[rows];
    const bool in_pairs = !recording->acquisition.is_rf;
    const ulm_vantage_step *step = s.steps + g_array_index(v->waves, size_t, wave);
    for (size_t i = 0; i < s.volumes; i++) {
        const char *start = parts[0] + (ptrdiff_t)(step[i * v->period].first_row - first) * row;
        frames[i] = (ulm_stored_frame){{start, in_pairs ? start + row : NULL},
                                       slab->stride[rows - 1],
                                       in_pairs ? 2 * row : row};
    }
    return ULM_OK;
}

static ulm_status read_channels(ulm_recording *recording, ulm_channel_request request,
                                ulm_channel_view *view, ulm_error *err) {
    view->type = ulm_layout_of(recording, 0)->array->type;
    for (size_t f = 0; f < request.frames;) {
        const stack s = stack_from(recording->state, request.first_frame + f, request.frames - f);
        ULM_TRY(view_stack(recording, s, request.wave, f, view->frames + f, err));
        f += s.volumes;
    }
    return ULM_OK;
}

const ulm_format ulm_verasonics_format = {"Verasonics channel data", recognizes, open_verasonics,
                                          close_verasonics, read_channels};
