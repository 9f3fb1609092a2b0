/* One input file of any format: channel data, or volumes already beamformed. A new format is one
 * source file and one row in recording.c. */
#pragma once
#include "readers/layout.h"
#include "readers/stated.h"
#include "storage/container.h"

typedef struct ulm_format ulm_format;

typedef struct {
    size_t frame;   /* the first after it */
    double seconds; /* beyond the usual time between frames; 0 if unknown */
} ulm_pause;

/** A key that the configuration must give, as the file does not. Both strings are constants. */
typedef struct {
    const char *key, *meaning;
} ulm_need;

typedef struct {
    ulm_container container;
    const ulm_format *format;
    GArray *needs;         /* of ulm_need; while there are any, the rest may be unset */
    GPtrArray *companions; /* the paths of other files that it is read from */

    size_t frames;
    double frame_rate_hz, wavelength_m;
    GArray *pauses; /* of ulm_pause, rising */
    bool has_channels;
    ulm_acquisition acquisition; /* for channel data */
    ulm_grid grid;               /* for volumes; a step is negative where positions fall */
    bool grid_in_wavelengths;

    GArray *layouts; /* of ulm_layout: one, or one for each wave */
    int *columns;    /* (wave, element): as in ulm_channel_view, or NULL */
    bool conjugate;
    void *state; /* the format's */
} ulm_recording;

/** Tells the format from the content, and applies what is stated. Reads no samples. Clear the
 *  recording on failure too. */
ulm_status ulm_recording_open(const char *path, const ulm_stated *stated, ulm_recording *recording,
                              ulm_error *err);

/** The same for an array that the statements alone describe. Takes the array. */
ulm_status ulm_recording_of_array(ulm_array *array, const ulm_stated *stated,
                                  ulm_recording *recording, ulm_error *err);

/** Refuses a recording that has needs, and names them. */
ulm_status ulm_recording_check(const ulm_recording *recording, ulm_error *err);

/** The first thing that keeps two from being one study, in words; NULL if nothing does. */
const char *ulm_recording_difference(const ulm_recording *a, const ulm_recording *b);

void ulm_recording_clear(ulm_recording *recording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_recording, ulm_recording_clear)

/** The view is valid until the next read. */
ulm_status ulm_recording_read_channels(ulm_recording *recording, ulm_channel_request request,
                                       ulm_channel_view *view, ulm_error *err);

/** Frames from `first` on, with no pause among them. */
ulm_status ulm_recording_read_volumes(ulm_recording *recording, size_t first,
                                      const ulm_volumes *target, ulm_error *err);

/** The memory that reading takes. */
double ulm_recording_bytes(const ulm_recording *recording);

static inline ulm_layout *ulm_layout_of(const ulm_recording *recording, size_t index) {
    return &g_array_index(recording->layouts, ulm_layout, index);
}

struct ulm_format {
    const char *name;
    bool (*recognizes)(ulm_container *container, const ulm_stated *stated);
    ulm_status (*open)(ulm_recording *recording, const ulm_stated *stated, ulm_error *err);

    /* Only for a format that its layouts do not describe. */
    void (*close)(void *state);
    ulm_status (*read_channels)(ulm_recording *recording, ulm_channel_request request,
                                ulm_channel_view *view, ulm_error *err);
    /** Makes the first layout hold a frame, and counts that frame from the layout's start. */
    ulm_status (*turn_to)(ulm_recording *recording, size_t *frame, ulm_error *err);
};

/* Limits on what a header may claim, far above any scanner, checked before anything is allocated.
 */
enum {
    ULM_MOST_CHANNELS = 1 << 16,
    ULM_MOST_WAVES = 1 << 12,
    ULM_MOST_SAMPLES = 1 << 17,
    ULM_MOST_FRAMES = 1 << 28,
    ULM_MOST_EVENTS = 1 << 22,
    ULM_MOST_VOXELS_PER_AXIS = 1 << 14,
};
