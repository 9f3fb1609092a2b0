/* Channel data of the MUST toolbox: RF, as (sample, element, frame) of one wave, beside the struct
 * param, in SI. */
#include "readers/format.h"
#include "readers/transmit.h"

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    return ulm_is_matlab(file) && ulm_container_has(file, ulm_stated_variable(stated, "RF")) &&
           ulm_mat_field(ulm_container_variable(file, "param"), 0, "pitch") &&
           ulm_mat_field(ulm_container_variable(file, "param"), 0, "TXdelay");
}

static ulm_status open_must(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    ulm_mat *param = ulm_container_variable(&recording->container, "param");
    ulm_mat *delays = ulm_mat_field(param, 0, "TXdelay");
    ulm_acquisition *a = &recording->acquisition;
    ULM_TRY(ulm_add_layout(recording, ulm_stated_variable(stated, "RF"), err));
    ULM_TRY(ulm_take_layout(recording, "sample channel frame", err));
    if (ulm_mat_count(delays) != a->n_elements)
        return ulm_refuse(err, "param.TXdelay has %zu delays, but RF has %zu channels",
                          ulm_mat_count(delays), a->n_elements);
    a->center_frequency_hz = a->modulation_frequency_hz = ulm_mat_scalar(param, 0, "fc", NAN);
    a->sampling_frequency_hz = ulm_mat_scalar(param, 0, "fs", NAN);
    a->sound_speed_m_s = ulm_mat_scalar(param, 0, "c", ULM_USUAL_SOUND_SPEED);
    a->first_sample_s = ulm_mat_scalar(param, 0, "t0", 0);
    a->fractional_bandwidth = ulm_mat_scalar(param, 0, "bandwidth", NAN) / 100;
    recording->frame_rate_hz = ulm_mat_scalar(param, 0, "PRF", NAN);
    const double pitch_m = ulm_mat_scalar(param, 0, "pitch", NAN);
    const double width_m = ulm_mat_scalar(param, 0, "width", 0);
    g_autofree double *times_s = g_new(double, a->n_elements);
    for (size_t e = 0; e < a->n_elements; e++) {
        a->elements[e] = (ulm_element){{((double)e - (double)(a->n_elements - 1) / 2) * pitch_m},
                                       {width_m, width_m}};
        times_s[e] = ulm_mat_number(delays, e, NAN);
    }
    return ulm_fit_wave(a, 0, times_s, err);
}

const ulm_format ulm_must_format = {"MUST channel data", recognizes, open_must};
