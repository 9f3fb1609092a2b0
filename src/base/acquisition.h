/* How channel data was made: the probe, the transmitted waves and the sampling, in SI. Readers
 * translate their format's conventions into these. */
#pragma once
#include "base/geometry.h"
#include "base/number_type.h"

#define ULM_USUAL_SOUND_SPEED 1540.0

typedef struct {
    double position_m[3];
    double size_m[2]; /* along x and y */
} ulm_element;

typedef enum { ULM_PLANE_WAVE, ULM_DIVERGING_WAVE, ULM_FOCUSED_WAVE } ulm_wave_kind;

/** One firing. Its time is 0 when it crosses the origin, less `delay_s`. */
typedef struct {
    ulm_wave_kind kind;
    double direction[3]; /* a unit vector: the normal, or from the origin to the source */
    double distance_m;   /* to the source; not for plane waves */
    double delay_s;
    double sound_speed_m_s;
} ulm_wave;

typedef struct {
    size_t n_elements, n_waves, n_samples;
    ulm_element *elements;
    ulm_wave *waves;
    bool *fires; /* (wave, element) */
    double sound_speed_m_s;
    double sampling_frequency_hz;
    double first_sample_s;
    bool is_rf;                     /* real samples */
    double modulation_frequency_hz; /* what IQ was demodulated by; 0 for RF */
    double center_frequency_hz;     /* NaN where unknown, as are the next two */
    double fractional_bandwidth;
    double firing_rate_hz;
} ulm_acquisition;

/** Allocates the arrays for the counts already set; every element fires a straight plane wave. */
void ulm_acquisition_allocate(ulm_acquisition *acquisition);
void ulm_acquisition_clear(ulm_acquisition *acquisition);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_acquisition, ulm_acquisition_clear)

bool ulm_same_wave(const ulm_wave *a, const ulm_wave *b);

/** The first thing that differs between two acquisitions, in words; NULL if nothing does. */
const char *ulm_acquisition_difference(const ulm_acquisition *a, const ulm_acquisition *b);

static inline double ulm_wavelength(const ulm_acquisition *acquisition) {
    return acquisition->sound_speed_m_s / acquisition->center_frequency_hz;
}

/** The unit vector of an azimuth and an elevation, by USTB's convention. */
void ulm_direction(double azimuth_rad, double elevation_rad, double direction[3]);

/** When the wave reaches a point, on the clock of the samples. */
double ulm_wave_arrival(const ulm_wave *wave, const double point_m[3]);

/** Half the length of a row-column probe's line along `axis` (x or y); 0 for a point element. */
double ulm_line_half_length(const ulm_acquisition *acquisition, size_t element, int axis);
bool ulm_is_row_column(const ulm_acquisition *acquisition);

/** From an element's nearest point to another point; returns the distance. */
double ulm_way_from(const ulm_acquisition *acquisition, size_t element, const double point_m[3],
                    double way_m[3]);

/** Across its narrow side. */
double ulm_element_width(const ulm_acquisition *acquisition);

/** Marks the elements that receive a wave: all, but for the lines of a row-column probe that fire.
 */
void ulm_find_listeners(const ulm_acquisition *acquisition, size_t wave, bool *listens);

/** The span of the elements' centres along an axis. */
void ulm_probe_span(const ulm_acquisition *acquisition, int axis, double span_m[2]);

/** Whether a firing of a row-column probe leaves the lines along y. If all are said to fire, the
 *  steering tells, or else the usual order. */
bool ulm_fires_along_y(const ulm_acquisition *acquisition, size_t wave);

/** Up to ULM_LANE_FRAMES frames of one wave. */
typedef struct {
    size_t wave, first_frame, frames;
} ulm_channel_request;

typedef struct {
    const char *parts[2];                    /* real and imaginary; RF has only the first */
    ptrdiff_t channel_stride, sample_stride; /* in bytes */
} ulm_stored_frame;

/** Their samples, borrowed as they are stored. */
typedef struct {
    ulm_number_type type;
    ulm_stored_frame frames[ULM_LANE_FRAMES];
    const int *columns; /* each element's stored channel, or -1; NULL if they are the same */
    bool conjugate;
} ulm_channel_view;
