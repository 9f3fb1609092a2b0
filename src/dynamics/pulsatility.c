/* Bubbles differ in speed far more by their streamline than by the heartbeat. So only the changes
 * within each passage are fitted, and a few dozen passages do what binning by phase needs thousands
 * for. */
#include "dynamics/pulsatility.h"

#include "base/random.h"
#include "parallel/world.h"
#include "vessels/passages.h"

enum { TERMS = 2 * ULM_HARMONICS, LEAST_PASSAGES = 3 /* in each half */ };

typedef struct {
    double normal[TERMS * (TERMS + 1) / 2], right[TERMS], passages;
} equations;

typedef struct {
    const ulm_pulses *pulses;
    const double *phases;
    equations (*halves)[2]; /* of each segment's tracks */
} fitting;

static void waves_at(double phase, double waves[TERMS]) {
    const double complex turn = ulm_turn(phase);
    double complex wave = turn;
    for (int i = 0; i < TERMS; i += 2, wave *= turn) {
        waves[i] = creal(wave);
        waves[i + 1] = cimag(wave);
    }
}

static void add_passage(void *context, const ulm_passage *passage) {
    const fitting *f = context;
    equations *e = &f->halves[passage->segment][ulm_random_bits(&(ulm_random){passage->track}) % 2];
    double sums[TERMS] = {0}, speeds = 0, rows = 0;
    for (const ulm_placed_row *r = passage->rows; r < passage->rows + passage->count; r++) {
        if (isnan(f->phases[r->row->frame]))
            continue;
        const double *waves = f->pulses->waves[r->row->frame], speed = ulm_log_speed(r->row);
        for (int i = 0, at = 0; i < TERMS; i++) {
            sums[i] += waves[i];
            e->right[i] += waves[i] * speed;
            for (int j = 0; j <= i; j++)
                e->normal[at++] += waves[i] * waves[j];
        }
        speeds += speed;
        rows++;
    }
    for (int i = 0, at = 0; i < TERMS && rows > 0; i++) {
        e->right[i] -= sums[i] * speeds / rows;
        for (int j = 0; j <= i; j++)
            e->normal[at++] -= sums[i] * sums[j] / rows;
    }
    e->passages += rows >= 5;
}

static void add_equations(equations *sum, const equations *more) {
    for (size_t i = 0; i < sizeof *sum / sizeof(double); i++)
        ((double *)sum)[i] += ((const double *)more)[i];
}

static bool solve(const equations *e, double terms[TERMS]) {
    double matrix[TERMS * TERMS] = {0};
    for (int i = 0, at = 0; i < TERMS; i++) {
        terms[i] = e->right[i];
        for (int j = 0; j <= i; j++) /* the ridge is for phases that no passage met */
            matrix[i * TERMS + j] = e->normal[at++] * (i == j ? 1.002 : 1);
    }
    if (e->passages < LEAST_PASSAGES || !ulm_cholesky(TERMS, matrix))
        return false;
    ulm_cholesky_solve(TERMS, matrix, terms);
    return true;
}

/* Noise would pass for pulsatility, so each harmonic keeps only the power that the halves share. */
static ulm_waveform waveform_of(const equations halves[2]) {
    ulm_waveform w = {0};
    equations both = halves[0];
    double a[TERMS], b[TERMS], mean = 0;
    add_equations(&both, &halves[1]);
    if (!solve(&halves[0], a) || !solve(&halves[1], b) || !solve(&both, w.terms))
        return (ulm_waveform){0};
    for (int i = 0; i < TERMS; i += 2) {
        const double power = ulm_square(w.terms[i]) + ulm_square(w.terms[i + 1]);
        const double noise = (ulm_square(a[i] - b[i]) + ulm_square(a[i + 1] - b[i + 1])) / 4;
        const double kept = power > noise ? 1 - noise / power : 0;
        w.terms[i] *= kept;
        w.terms[i + 1] *= kept;
    }
    for (int i = 0; i < ULM_CYCLE_POINTS; i++)
        mean += ulm_waveform_at(&w, (double)i / ULM_CYCLE_POINTS) / ULM_CYCLE_POINTS;
    w.level = -log(mean);
    w.known = true;
    return w;
}

static double speed_from(const ulm_waveform *waveform, const double waves[TERMS]) {
    double sum = waveform->level;
    for (int i = 0; i < TERMS; i++)
        sum += waveform->terms[i] * waves[i];
    return exp(sum);
}

double ulm_waveform_at(const ulm_waveform *waveform, double phase) {
    double waves[TERMS];
    waves_at(phase, waves);
    return speed_from(waveform, waves);
}

double ulm_pulse_factor(const void *pulses, size_t segment, int64_t frame) {
    const ulm_pulses *p = pulses;
    return speed_from(&p->segments[segment], p->waves[frame]);
}

double ulm_pulsatility_index(const ulm_waveform *waveform) {
    double lowest = NAN, highest = NAN;
    for (int i = 0; i < 2 * ULM_CYCLE_POINTS && waveform->known; i++) {
        const double speed = ulm_waveform_at(waveform, 0.5 * i / ULM_CYCLE_POINTS);
        lowest = fmin(lowest, speed);
        highest = fmax(highest, speed);
    }
    return highest - lowest;
}

ulm_status ulm_measure_pulses(const ulm_track_source *source, const ulm_cardiac_phases *heartbeat,
                              ulm_network *network, ulm_pulses *pulses, ulm_error *err) {
    *pulses = (ulm_pulses){g_malloc0_n(source->n_frames, sizeof *pulses->waves),
                           g_new0(ulm_waveform, network->n_segments + 1)};
    for (size_t f = 0; f < source->n_frames; f++)
        if (!isnan(heartbeat->phases[f]))
            waves_at(heartbeat->phases[f], pulses->waves[f]);
    g_autofree equations(*halves)[2] = g_malloc0_n(network->n_segments + 1, sizeof *halves);
    ULM_TRY(ulm_each_passage(source, network, add_passage,
                             &(fitting){pulses, heartbeat->phases, halves}, err));
    ulm_sum(source->comm, (double *)halves, network->n_segments * sizeof *halves / sizeof(double));
    equations all[2] = {0};
    for (size_t s = 0; s < network->n_segments; s++) {
        pulses->segments[s] = waveform_of(halves[s]);
        network->segments[s].pulsatility = ulm_pulsatility_index(&pulses->segments[s]);
        for (int half = 0; half < 2; half++)
            add_equations(&all[half], &halves[s][half]);
    }
    pulses->all = waveform_of(all);
    return ULM_OK;
}

void ulm_pulses_clear(ulm_pulses *pulses) {
    g_clear_pointer(&pulses->waves, g_free);
    g_clear_pointer(&pulses->segments, g_free);
}
