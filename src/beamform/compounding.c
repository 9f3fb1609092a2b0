#include "beamform/compounding.h"

#include "base/points.h"

const char *const ulm_compounding_choices[] = {"coherent", "xdoppler", "fmas", NULL};

static size_t period_of(const ulm_compounding_options *options) {
    return MAX(options->firing_weights.count, 1);
}

const char *ulm_compounding_obstacle(const ulm_acquisition *a,
                                     const ulm_compounding_options *options) {
    if (a->n_waves % period_of(options) != 0)
        return "beamform.firing_weights: its length must divide the firings in a frame";
    bool any_weight = options->firing_weights.count == 0;
    for (size_t i = 0; i < options->firing_weights.count; i++)
        any_weight |= options->firing_weights.values[i] != 0;
    if (!any_weight)
        return "beamform.firing_weights: all are 0";
    size_t along_y = 0;
    for (size_t w = 0; w < a->n_waves && options->kind != ULM_COHERENT; w += period_of(options))
        along_y += ulm_fires_along_y(a, w) ? period_of(options) : 0;
    if (options->kind != ULM_COHERENT &&
        (!ulm_is_row_column(a) || along_y == 0 || along_y == a->n_waves))
        return "beamform.compounding: xdoppler and fmas need a row-column probe that fires both "
               "ways";
    return NULL;
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Takes from `vector` its share of `basis`, and returns that share. */
static double remove_share(double *vector, const double *basis, size_t count) {
    const double share = dot(vector, basis, count) / dot(basis, basis, count);
    for (size_t i = 0; i < count; i++)
        vector[i] -= share * basis[i];
    return share;
}

double ulm_moments_of(const ulm_compounding *c, double doppler_hz, double complex *moments) {
    double energy = 0;
    for (size_t m = 0; m < c->components; m++) {
        moments[m] = 0;
        for (size_t f = 0; f < c->n_firings; f++)
            moments[m] += c->weights[m * c->n_firings + f] * ulm_turn(doppler_hz * c->times_s[f]) /
                          (double)c->n_firings;
        energy += creal(moments[m] * conj(moments[m]));
    }
    return energy;
}

/* As few moments as hold four fifths of the fastest bubble's energy, and of any slower one's. */
static void weigh_by_time(ulm_compounding *c, size_t distinct_times) {
    const size_t n = c->n_firings;
    c->weights = g_new0(double, n *ULM_MOST_MOMENTS);
    for (size_t f = 0; f < n; f++)
        c->weights[f] = 1;
    for (c->components = 1; c->components < MIN(distinct_times, ULM_MOST_MOMENTS);
         c->components++) {
        double complex moments[ULM_MOST_MOMENTS];
        double least = 1;
        for (int step = 1; step <= 8; step++)
            least = fmin(least, ulm_moments_of(c, c->most_doppler_hz * step / 8, moments));
        if (least >= 0.8)
            break;
        double *next = c->weights + c->components * n;
        for (size_t f = 0; f < n; f++)
            next[f] = (next - n)[f] * c->times_s[f];
        for (size_t m = 0; m < c->components; m++)
            remove_share(next, c->weights + m * n, n);
        const double rms = sqrt(dot(next, next, n) / (double)n);
        for (size_t f = 0; f < n; f++)
            next[f] /= rms;
    }
}

static void weigh_by_half(ulm_compounding *c, const ulm_acquisition *a, size_t period,
                          bool each_apart) {
    const size_t n = c->n_firings;
    c->components = each_apart ? n / period : 2;
    c->weights = g_new0(double, c->components *n);
    for (size_t half = 0, next = 0; half < 2; half++) {
        c->n_first_half = each_apart ? next : half;
        for (size_t first = 0; first < n; first += period) {
            if (ulm_fires_along_y(a, first) == half)
                continue;
            for (size_t f = first; f < first + period; f++)
                c->weights[(each_apart ? next : half) * n + f] = 1;
            next++;
        }
    }
}

/* The firings of one wavefront become as few shots as span their weights in every component
 * (Gram-Schmidt). `rows` is (component, firing), and is used up. */
static void add_shots(const ulm_compounding *c, const ulm_wave *wave, const GArray *firings,
                      double *rows, GArray *shots, GArray *terms, GArray *mix) {
    const size_t n = firings->len;
    g_autofree double *basis = g_new0(double, n);
    for (size_t m = 0; m < c->components; m++) {
        double largest = 0;
        for (size_t i = 0; i < n; i++)
            largest = fabs(rows[m * n + i]) > fabs(largest) ? rows[m * n + i] : largest;
        if (fabs(largest) < 1e-4)
            continue;
        ulm_shot shot = {wave, terms->len, 0};
        for (size_t i = 0; i < n; i++) {
            basis[i] = rows[m * n + i] / largest;
            if (basis[i] != 0)
                g_array_append_vals(
                    terms, &(ulm_term){g_array_index(firings, size_t, i), (float)basis[i]}, 1);
        }
        shot.n_terms = terms->len - shot.first_term;
        g_array_append_val(shots, shot);
        for (size_t other = 0; other < c->components; other++)
            g_array_append_vals(mix, &(float){(float)remove_share(rows + other * n, basis, n)}, 1);
    }
}

static void merge_firings(ulm_compounding *c, const ulm_acquisition *a,
                          const ulm_compounding_options *options) {
    g_autoptr(GArray) shots = ULM_ARRAY(ulm_shot), terms = ULM_ARRAY(ulm_term);
    g_autoptr(GArray) by_shot = ULM_ARRAY(float), firings = ULM_ARRAY(size_t);
    g_autofree bool *merged = g_new0(bool, c->n_firings);
    for (size_t first = 0; first < c->n_firings; first++) {
        if (merged[first])
            continue;
        g_array_set_size(firings, 0);
        for (size_t f = first; f < c->n_firings; f++)
            if (!merged[f] && (merged[f] = ulm_same_wave(&a->waves[first], &a->waves[f])))
                g_array_append_val(firings, f);
        g_autofree double *rows = g_new0(double, c->components * firings->len);
        for (size_t i = 0; i < c->components * firings->len; i++) {
            const size_t f = g_array_index(firings, size_t, i % firings->len);
            rows[i] = c->weights[i / firings->len * c->n_firings + f] *
                      (options->firing_weights.count
                           ? options->firing_weights.values[f % period_of(options)]
                           : 1);
        }
        add_shots(c, &a->waves[first], firings, rows, shots, terms, by_shot);
    }
    c->shots = g_array_steal(shots, &c->n_shots);
    c->terms = g_array_steal(terms, NULL);
    c->mix = g_new(float, by_shot->len);
    for (size_t i = 0; i < by_shot->len; i++)
        c->mix[i % c->components * c->n_shots + i / c->components] =
            g_array_index(by_shot, float, i);
}

ulm_compounding ulm_compounding_new(const ulm_acquisition *a,
                                    const ulm_compounding_options *options) {
    const size_t period = period_of(options);
    ulm_compounding c = {.kind = options->kind,
                         .n_firings = a->n_waves,
                         .most_doppler_hz = 2 * options->axial_speed_m_s / ulm_wavelength(a),
                         .times_s = g_new0(double, a->n_waves)};
    c.half_focused = ulm_is_row_column(a) || memchr(a->fires, false, a->n_waves * a->n_elements);
    /* Firings that must cancel the tissue between them share one time. */
    for (size_t f = 0; f < c.n_firings && a->firing_rate_hz > 0; f++)
        c.times_s[f] =
            ((double)(f - f % period) - (double)(c.n_firings - period) / 2) / a->firing_rate_hz;
    if (options->kind == ULM_COHERENT)
        weigh_by_time(&c, c.n_firings / period);
    else
        weigh_by_half(&c, a, period, options->kind == ULM_FMAS);
    merge_firings(&c, a, options);
    return c;
}

void ulm_compounding_clear(ulm_compounding *c) {
    g_free(c->shots);
    g_free(c->terms);
    g_free(c->mix);
    g_free(c->times_s);
    g_free(c->weights);
    *c = (ulm_compounding){0};
}
