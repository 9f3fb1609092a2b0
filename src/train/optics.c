#include "train/optics.h"

#include "base/memory.h"

#include <fftw3.h>

enum { RIPPLES = 4 };

const double ulm_prior_widths[3][2] = {{0.7, 3}, {0.7, 3}, {0.7, 2.5}};

static ulm_box box_for(bool flat) {
    return (ulm_box){.size = {flat ? 64 : 32, flat ? 1 : 32, flat ? 64 : 24}};
}

void ulm_transform_box(ulm_box box, int sign, float complex *values) {
    fftwf_plan plan = fftwf_plan_dft_3d(box.size[ULM_Z], box.size[ULM_Y], box.size[ULM_X], values,
                                        values, sign, FFTW_ESTIMATE);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
}

/* A pulse's band times an aperture, in units of the PSF's widths. */
typedef struct {
    double width[3], centre[3];
    double edge, corners; /* exponents: 2 is Gaussian and round; more is sharp and square */
    double waist;         /* under 1, the aperture is a cross, as a row-column probe's is */
    double bend, shear[2];
    double echo[5]; /* a faint copy of the pulse, as from edge waves: lags, phase, depth */
    double ripples[RIPPLES][4]; /* lag along x and y, phase, depth: dead rows and aberration */
} design;

static design random_design(ulm_random *r) {
    design d;
    d.width[ULM_X] = ulm_log_uniform(r, 0.9, ulm_uniform(r, 0, 1) < 0.6 ? 1.9 : 2.7);
    d.width[ULM_Y] = d.width[ULM_X] * exp(0.15 * ulm_normal(r));
    d.width[ULM_Z] = ulm_log_uniform(r, 0.75, ulm_uniform(r, 0, 1) < 0.7 ? 1.4 : 2.5);
    ULM_EACH_AXIS (k)
        d.centre[k] = 0.07 * ulm_normal(r);
    d.edge = ulm_log_uniform(r, 2, 10);
    d.corners = ulm_log_uniform(r, 2, 8);
    d.waist = ulm_uniform(r, 0, 1) < 0.3 ? ulm_uniform(r, 0.25, 0.8) : 1;
    d.bend = ulm_uniform(r, -0.2, 0.2);
    for (int k = 0; k < 2; k++)
        d.shear[k] = 0.15 * ulm_normal(r);
    for (int i = 0; i < RIPPLES; i++)
        for (int part = 0; part < 4; part++)
            d.ripples[i][part] = (double[]){3, 3, 10, 0.1}[part] * ulm_normal(r);
    for (int part = 0; part < 5; part++)
        d.echo[part] = (double[]){2, 2, 4, 10, 0.12}[part] * ulm_normal(r);
    return d;
}

static double aperture(const design *d, double x, double y) {
    /* About the half width that gives a second moment of 1. */
    const double half = (1.41 + 0.4 * (1 - 2 / d->edge)) * sqrt(2 / (1 + ulm_square(d->waist)));
    double sum = 0;
    for (int arm = 0; arm < 2; arm++) {
        const double along = fabs(arm ? x : y) / half, across = fabs(arm ? y : x) / half / d->waist;
        sum += exp(-pow(pow(along, d->corners) + pow(across, d->corners), d->edge / d->corners));
    }
    for (int i = 0; i < RIPPLES; i++)
        sum *= exp(d->ripples[i][3] *
                   cos(d->ripples[i][0] * x + d->ripples[i][1] * y + d->ripples[i][2]));
    return sum;
}

static void draw_design(const design *d, ulm_spectrum *s) {
    const int *size = s->box.size;
    for (int y = 0; y < size[ULM_Y]; y++)
        for (int x = 0; x < size[ULM_X]; x++) {
            const double u = ulm_frequency(x, size[ULM_X]) * d->width[ULM_X] - d->centre[ULM_X];
            const double v = ulm_frequency(y, size[ULM_Y]) * d->width[ULM_Y] - d->centre[ULM_Y];
            const double middle = d->centre[ULM_Z] + d->shear[0] * u + d->shear[1] * v +
                                  d->bend * (u * u + v * v - (size[ULM_Y] > 1 ? 2 : 1));
            const double across = aperture(d, u, v);
            for (int z = 0; z < size[ULM_Z]; z++) {
                const double w = ulm_frequency(z, size[ULM_Z]) * d->width[ULM_Z] - middle;
                const double ripple =
                    d->echo[4] *
                    cosf((float)(d->echo[0] * u + d->echo[1] * v + d->echo[2] * w + d->echo[3]));
                s->power[ulm_box_index(s->box, x, y, z)] =
                    (float)across * expf((float)(ripple - 0.5 * w * w));
            }
        }
}

static void transform_table(const ulm_psf *psf, size_t cell, ulm_spectrum *s) {
    g_autofree float complex *values = ULM_BUFFER(float complex, ulm_box_voxels(s->box));
    const ulm_box from = psf->canvas.box;
    const int *size = s->box.size;
    ULM_EACH_ROW (from, y, z)
        for (int x = from.low[ULM_X]; x <= -from.low[ULM_X]; x++)
            values[ulm_box_index(s->box, (x + size[0]) % size[0], (y + size[1]) % size[1],
                                 (z + size[2]) % size[2])] +=
                psf->places[cell].table[ulm_canvas_index(&psf->canvas, x, y, z)];
    ulm_transform_box(s->box, FFTW_FORWARD, values);
    float peak = 0;
    for (size_t i = 0; i < ulm_box_voxels(s->box); i++)
        peak = MAX(peak, crealf(values[i]));
    /* Outside the band there is only the table's own noise. */
    for (size_t i = 0; i < ulm_box_voxels(s->box); i++)
        s->power[i] = crealf(values[i]) > 0.015F * peak ? crealf(values[i]) : 0;
}

ulm_spectrum ulm_random_spectrum(const ulm_measured *measured, ulm_random *random) {
    const ulm_box box = box_for(measured ? ulm_is_flat(&measured->calibration->imaging, ULM_Y)
                                         : ulm_uniform(random, 0, 1) < 0.08);
    ulm_spectrum s = {box, g_new0(float, ulm_box_voxels(box))};
    if (measured) {
        const ulm_psf *psf = &measured->calibration->psf;
        transform_table(psf, ulm_random_bits(random) % psf->cells.count, &s);
    } else {
        const design d = random_design(random);
        draw_design(&d, &s);
    }
    double total = 0;
    for (size_t i = 0; i < ulm_box_voxels(box); i++)
        total += s.power[i];
    for (size_t i = 0; i < ulm_box_voxels(box); i++) /* subnormal numbers are slow */
        s.power[i] = s.power[i] > 1e-12 * total ? (float)(s.power[i] / total) : 0;
    return s;
}
