/* A libFuzzer target for the project's own parsers; FUZZ names the one to try. See tools/fuzz. */
#include "pipeline/config.h"
#include "readers/recording.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *as_file(const uint8_t *data, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0)
        descriptor = memfd_create("input", 0);
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    g_assert(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
    return path;
}

static void read_first_frame(ulm_recording *recording, ulm_error *err) {
    const ulm_acquisition *a = &recording->acquisition;
    if (!recording->has_channels) {
        ulm_volumes volume = {NULL, ulm_grid_box(&recording->grid), 1, 1};
        g_autofree float complex *iq = g_malloc_n(ulm_box_voxels(volume.box), sizeof *iq);
        volume.iq = iq;
        ulm_recording_read_volumes(recording, recording->frames - 1, &volume, err);
        return;
    }
    ulm_channel_view view;
    const ulm_channel_request last = {a->n_waves - 1, recording->frames - 1, 1};
    if (ulm_recording_read_channels(recording, last, &view, err) != ULM_OK)
        return;
    const ulm_stored_frame *frame = view.frames;
    for (size_t e = 0; e < a->n_elements; e++) {
        const ptrdiff_t column = view.columns ? view.columns[e] : (ptrdiff_t)e;
        for (int part = 0; part < 2 && frame->parts[part] && column >= 0; part++)
            (void)((const volatile char *)
                       frame->parts[part])[column * frame->channel_stride +
                                           (ptrdiff_t)(a->n_samples - 1) * frame->sample_stride];
    }
}

/* "settings" is a configuration for a small raw file; "files" is a recording for a fixed one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const bool settings = g_strcmp0(g_getenv("FUZZ"), "settings") == 0;
    const bool is_npy = size > 0 && data[0] == 0x93;
    const char *const keys[] = {
        "input={axes: z x y frame, voxel_mm: 0.1, wavelength_mm: 0.2, frame_rate_hz: 500}", NULL};
    static const uint8_t samples[5760];
    ulm_config config = {0};
    g_auto(ulm_recording) recording = {0};
    ulm_error err;
    if (ulm_params_load(&ulm_config_table, settings ? as_file(data, size) : NULL,
                        !settings && is_npy ? keys : NULL, &config, &err) == ULM_OK) {
        g_free(ulm_params_text(&ulm_config_table, &config, NULL));
        const char *path = settings ? as_file(samples, sizeof samples) : as_file(data, size);
        if (ulm_recording_open(path, &config.input, &recording, &err) == ULM_OK &&
            ulm_recording_check(&recording, &err) == ULM_OK &&
            ulm_recording_bytes(&recording) < 1e8)
            read_first_frame(&recording, &err);
    }
    ulm_params_clear(&ulm_config_table, &config);
    return 0;
}
