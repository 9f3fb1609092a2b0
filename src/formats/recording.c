#include "formats/recording.h"

#include "base/points.h"
#include "formats/h5.h"

static const ulm_format *const formats[] = {&ulm_uff_format, &ulm_volumes_format};

ulm_status ulm_recording_open(const char *path, ulm_recording *recording, ulm_error *err) {
    *recording = (ulm_recording){.path = g_strdup(path), .frame_rate_hz = NAN, .wavelength_m = NAN};
    recording->pauses = ULM_ARRAY(size_t);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i]->recognizes(path)) {
            recording->format = formats[i];
            return ulm_error_at(formats[i]->open(recording, err), path, err);
        }
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &file, err));
    return ulm_refuse(err, "%s: holds neither UFF channel data nor volumes (/iq)", path);
}

void ulm_recording_clear(ulm_recording *recording) {
    if (recording->state)
        recording->format->close(recording->state);
    ulm_acquisition_clear(&recording->acquisition);
    g_clear_pointer(&recording->pauses, g_array_unref);
    g_free(recording->path);
    *recording = (ulm_recording){0};
}
