/* One input file of any format: channel data, or volumes already beamformed. A new format is one
 * source file and one row in recording.c. */
#pragma once
#include "base/acquisition.h"
#include "base/error.h"

typedef struct ulm_format ulm_format;

typedef struct {
    char *path;
    const ulm_format *format;
    size_t frames;
    double frame_rate_hz; /* NaN if the file does not say */
    GArray *pauses;       /* size_t: the frames, rising, that follow a pause in the recording */
    bool has_channels;
    ulm_acquisition acquisition; /* for channel data */
    ulm_grid grid;               /* for volumes, as is the next */
    double wavelength_m;         /* NaN if the file does not say */
    void *state;                 /* the format's */
} ulm_recording;

/** Tells the format from the content. Reads no samples. Clear the recording on failure too. */
ulm_status ulm_recording_open(const char *path, ulm_recording *recording, ulm_error *err);
void ulm_recording_clear(ulm_recording *recording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_recording, ulm_recording_clear)

struct ulm_format {
    const char *name;
    bool (*recognizes)(const char *path);
    ulm_status (*open)(ulm_recording *recording, ulm_error *err);
    void (*close)(void *state);
    ulm_status (*read_channels)(const ulm_recording *recording, const ulm_channel_request *request,
                                ulm_error *err);
    /** One frame, as (z, y, x). */
    ulm_status (*read_volume)(const ulm_recording *recording, size_t frame, float complex *iq,
                              ulm_error *err);
};

extern const ulm_format ulm_uff_format, ulm_volumes_format;

/* Limits on what a header may claim, far above any scanner, checked before anything is allocated.
 */
enum {
    ULM_MOST_CHANNELS = 1 << 16,
    ULM_MOST_WAVES = 1 << 12,
    ULM_MOST_SAMPLES = 1 << 17,
    ULM_MOST_FRAMES = 1 << 28,
    ULM_MOST_VOXELS_PER_AXIS = 1 << 14,
};
