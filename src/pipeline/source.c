#include "pipeline/source.h"

#include "base/memory.h"

ulm_beamform_needs ulm_source_needs(const ulm_study *study) {
    if (study->first.has_channels)
        return ulm_beamform_needs_of(&study->beamforming);
    const double voxels = (double)ulm_box_voxels(ulm_grid_box(&study->imaging.grid));
    return (ulm_beamform_needs){ULM_LANE_FRAMES, 1, voxels * sizeof(float complex)};
}

void ulm_source_clear(ulm_source *source) {
    ulm_recording_clear(&source->recording);
    g_clear_pointer(&source->beamformer, ulm_beamformer_free);
    g_clear_pointer(&source->volume, g_free);
}

static ulm_status read_channels(void *context, ulm_channel_request request, ulm_error *err) {
    ulm_source *source = context;
    request.first_frame += source->first_in_file;
    ulm_lap(source->timer, ULM_STAGE_BEAMFORM);
    const ulm_status status =
        source->recording.format->read_channels(&source->recording, &request, err);
    ulm_lap(source->timer, ULM_STAGE_READ);
    return status;
}

static ulm_status beamform(ulm_source *source, const ulm_volumes *targets, size_t n_targets,
                           ulm_error *err) {
    if (!source->beamformer)
        source->beamformer = ulm_beamformer_new(&source->study->beamforming);
    const ulm_status status = ulm_beamformer_run(source->beamformer, read_channels, source,
                                                 source->first_in_file, targets, n_targets, err);
    ulm_lap(source->timer, ULM_STAGE_BEAMFORM);
    return status;
}

static ulm_status read_volumes(ulm_source *source, const ulm_volumes *targets, size_t n_targets,
                               ulm_error *err) {
    const ulm_box whole = ulm_grid_box(&source->study->imaging.grid);
    if (!source->volume)
        source->volume = ULM_BUFFER(float complex, ulm_box_voxels(whole));
    for (size_t f = 0; f < targets->frames; f++) {
        const size_t frame = source->first_in_file + f;
        ULM_TRY(
            source->recording.format->read_volume(&source->recording, frame, source->volume, err));
        if (!ulm_best_kernels()->all_finite(source->volume, ulm_box_voxels(whole)))
            return ulm_refuse(err, "frame %zu holds a NaN or infinite value", frame);
        for (const ulm_volumes *t = targets; t < targets + n_targets; t++)
            ulm_box_copy(t->box, source->volume, whole, ulm_volume(t, f, 0), t->box);
    }
    ulm_lap(source->timer, ULM_STAGE_READ);
    return ULM_OK;
}

static ulm_status open_file(ulm_source *source, const ulm_ensemble *ensemble, ulm_error *err) {
    const char *path = source->study->paths[ensemble->file];
    ulm_recording *recording = &source->recording;
    if (g_strcmp0(recording->path, path) == 0)
        return ULM_OK;
    ulm_recording_clear(recording);
    ULM_TRY(ulm_recording_open(path, recording, err));
    const ulm_acquisition *now = &recording->acquisition, *then = &source->study->first.acquisition;
    if (recording->has_channels != source->study->first.has_channels ||
        now->n_elements != then->n_elements || now->n_samples != then->n_samples ||
        memcmp(recording->grid.size, source->study->first.grid.size, sizeof recording->grid.size) !=
            0)
        return ulm_refuse(err, "%s: changed while the job ran", path);
    return ULM_OK;
}

ulm_status ulm_source_fill(ulm_source *source, const ulm_ensemble *ensemble, size_t first,
                           const ulm_volumes *targets, size_t n_targets, ulm_error *err) {
    ULM_TRY(open_file(source, ensemble, err));
    source->first_in_file = ensemble->first_in_file + first;
    return ulm_error_at(source->recording.has_channels
                            ? beamform(source, targets, n_targets, err)
                            : read_volumes(source, targets, n_targets, err),
                        source->recording.path, err);
}
