/* Walks a Vantage script's events. */
#include "readers/vantage.h"

static double interval_after(const ulm_vantage *script, size_t event) {
    enum { MOST_CONTROLS = 64 };
    ulm_mat *controls = ulm_mat_field(script->event, event, "seqControl");
    for (size_t i = 0; i < MIN(ulm_mat_count(controls), MOST_CONTROLS); i++) {
        const double number = ulm_mat_number(controls, i, 0);
        const size_t control = number >= 1 && number < 1e9 ? (size_t)number - 1 : SIZE_MAX;
        if (ulm_mat_says(ulm_mat_field(script->seq_control, control, "command"), "timeToNextAcq"))
            return 1e-6 * ulm_mat_scalar(script->seq_control, control, "argument", NAN);
    }
    return NAN;
}

static ulm_status step_of(const ulm_vantage *script, size_t event, size_t receive,
                          ulm_vantage_step *step, ulm_error *err) {
    const double tx = ulm_mat_scalar(script->event, event, "tx", 0);
    const double first = ulm_mat_scalar(script->receive, receive, "startSample", NAN);
    const double last = ulm_mat_scalar(script->receive, receive, "endSample", NAN);
    if (!(tx <= (double)ulm_mat_count(script->tx)))
        return ulm_refuse(err, "Event(%zu).tx is %g, but TX has %zu entries", event + 1, tx,
                          ulm_mat_count(script->tx));
    if (!(first >= 1 && last > first && last < 1e10))
        return ulm_refuse(err,
                          "Receive(%zu) has no startSample and endSample: save the workspace "
                          "after VSX has run",
                          receive + 1);
    *step = (ulm_vantage_step){(size_t)tx - 1,
                               receive,
                               (size_t)first - 1,
                               (size_t)(last - first) + 1,
                               interval_after(script, event),
                               ulm_mat_scalar(script->receive, receive, "mode", 0) == 1};
    return ULM_OK;
}

/* An acquisition of another buffer or frame takes time too. */
static void lengthen_last(GArray *steps, double interval_s) {
    if (steps->len > 0)
        g_array_index(steps, ulm_vantage_step, steps->len - 1).interval_s += interval_s;
}

ulm_status ulm_vantage_steps(const ulm_vantage *script, size_t buffer, GArray *steps,
                             ulm_error *err) {
    double frame = NAN; /* the first that an event fills stands for all */
    for (size_t e = 0; e < ulm_mat_count(script->event); e++) {
        const double number = ulm_mat_scalar(script->event, e, "rcv", 0);
        const bool fires = ulm_mat_scalar(script->event, e, "tx", 0) >= 1;
        if (!(number <= (double)ulm_mat_count(script->receive)))
            return ulm_refuse(err, "Event(%zu).rcv is %g, but Receive has %zu entries", e + 1,
                              number, ulm_mat_count(script->receive));
        const size_t receive = number >= 1 ? (size_t)number - 1 : SIZE_MAX;
        if (!fires || number < 1 ||
            ulm_mat_scalar(script->receive, receive, "bufnum", 1) != (double)buffer) {
            lengthen_last(steps, fires || number >= 1 ? interval_after(script, e) : 0);
            continue;
        }
        ulm_vantage_step step;
        ULM_TRY(step_of(script, e, receive, &step, err));
        const double its_frame = ulm_mat_scalar(script->receive, receive, "framenum", 1);
        if (steps->len > 0 &&
            (its_frame != frame || receive == g_array_index(steps, ulm_vantage_step, 0).receive))
            break;
        frame = its_frame;
        g_array_append_val(steps, step);
    }
    return ULM_OK;
}

static bool same_field(ulm_mat *all, size_t a, size_t b, const char *name) {
    ulm_mat *one = ulm_mat_field(all, a, name), *other = ulm_mat_field(all, b, name);
    bool same = ulm_mat_count(one) == ulm_mat_count(other);
    for (size_t i = 0; a != b && same && i < ulm_mat_count(one); i++) {
        const double x = ulm_mat_number(one, i, 0), y = ulm_mat_number(other, i, 0);
        same = x == y || (isnan(x) && isnan(y));
    }
    return same;
}

/* By content: many scripts repeat a TX for every acquisition. */
bool ulm_vantage_alike(const ulm_vantage *script, const ulm_vantage_step *a,
                       const ulm_vantage_step *b) {
    const char *const of_tx[] = {"Delay", "Apod", "aperture", "waveform"};
    const char *const of_receive[] = {"aperture", "Apod", "startDepth", "decimSampleRate"};
    bool same = a->rows == b->rows && a->adds == b->adds;
    for (size_t i = 0; same && i < G_N_ELEMENTS(of_tx); i++)
        same = same_field(script->tx, a->tx, b->tx, of_tx[i]) &&
               same_field(script->receive, a->receive, b->receive, of_receive[i]);
    return same;
}

size_t ulm_vantage_period(const ulm_vantage *script, const GArray *steps) {
    const ulm_vantage_step *all = ULM_ITEMS(steps, ulm_vantage_step);
    for (size_t period = 1; period < steps->len; period++) {
        bool repeats = steps->len % period == 0;
        for (size_t i = period; repeats && i < steps->len; i++)
            repeats = ulm_vantage_alike(script, &all[i], &all[i - period]);
        if (repeats)
            return period;
    }
    return steps->len;
}
