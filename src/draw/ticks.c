#include "draw/ticks.h"

#include <glib.h>
#include <math.h>

double ulm_round_number(double most) {
    const double decade = pow(10, floor(log10(most) + 1e-9)), digit = most / decade + 1e-6;
    return decade * (digit >= 5 ? 5 : digit >= 2 ? 2 : 1);
}

static void add_tick(ulm_ticks *t, double value, int decimals) {
    if (t->count == ULM_MOST_TICKS)
        return;
    char digits[G_ASCII_DTOSTR_BUF_SIZE], format[16] = "%.4g";
    if (fabs(value) < 1e6 && decimals < 6)
        g_snprintf(format, sizeof format, "%%.%df", MAX(decimals, 0));
    g_snprintf(t->labels[t->count], sizeof t->labels[0], "%s%s", value < 0 ? "−" : "",
               g_ascii_formatd(digits, sizeof digits, format, fabs(value)));
    t->values[t->count++] = value;
}

static void add_decades(ulm_ticks *t, int wanted) {
    const double decades = log10(t->high / t->low);
    const int every = (int)ceil(decades / wanted), digits[] = {1, 2, 5};
    for (int power = (int)floor(log10(t->low) / every) * every; power <= log10(t->high) + 1e-9;
         power += every)
        for (int i = 0; i < (3 * decades <= wanted + 2 ? 3 : 1); i++) {
            const double value = digits[i] * pow(10, power);
            if (fabs(ulm_ticks_share(t, value) - 0.5) < 0.5 + 1e-9)
                add_tick(t, value, -power);
        }
}

ulm_ticks ulm_ticks_between(double low, double high, bool log, int wanted) {
    if (!isfinite(high - low) || (log && !(low > 0)))
        low = high = log;
    if (!(high - low > 1e-9 * fabs(low) + 1e-300)) {
        high = low == 0 ? 1 : low + fabs(low) / 2;
        low -= fabs(low) / 2;
    }
    ulm_ticks t = {low, high, log};
    if (log && high > 8 * low) {
        add_decades(&t, wanted);
        return t;
    }
    const double step = ulm_round_number(1.7 * (high - low) / wanted);
    const double first = ceil(low / step - 1e-9);
    for (int i = 0; i < ULM_MOST_TICKS && first + i <= high / step + 1e-9; i++)
        add_tick(&t, (first + i) * step, (int)-floor(log10(step) + 1e-9));
    return t;
}

double ulm_ticks_share(const ulm_ticks *t, double value) {
    return t->log ? log(value / t->low) / log(t->high / t->low)
                  : (value - t->low) / (t->high - t->low);
}
