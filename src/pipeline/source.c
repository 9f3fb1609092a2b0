#include "pipeline/source.h"

#include "gpu/gpu.h"
#include "kernels/kernels.h"
#include "pipeline/gpu_check.h"

ulm_beamform_needs ulm_source_needs(const ulm_study *study) {
    ulm_beamform_needs needs = study->first.has_channels
                                   ? ulm_beamform_needs_of(&study->beamforming)
                                   : (ulm_beamform_needs){ULM_LANE_FRAMES, 1, 0};
    needs.bytes += ulm_recording_bytes(&study->first);
    return needs;
}

static void leave_gpu(ulm_source *source) {
    g_clear_pointer(&source->gpu_beamformer, ulm_gpu_beamformer_free);
    ulm_gpu_close();
    source->has_gpu = false;
}

static ulm_status take_gpu(ulm_source *source, MPI_Comm world, ulm_error *err) {
    const ulm_study *study = source->study;
    int rank = 0;
    const int ranks = ulm_ranks_on_node(world, &rank), gpus = ulm_gpu_open(rank);
    ULM_TRY(ulm_agree(world, ulm_gpu_status(err), err));
    ULM_TRY(ulm_agree(
        world, ulm_check_gpu(study->first.has_channels ? &study->beamforming : NULL, err), err));
    if (study->first.has_channels)
        source->gpu_beamformer = ulm_gpu_beamformer_new(&study->beamforming);
    ULM_TRY(ulm_agree(world, ulm_gpu_status(err), err));
    const int sharers = ranks / gpus + (rank % gpus < ranks % gpus);
    source->gpu_bytes = (double)ulm_gpu()->free_bytes() / sharers;
    source->has_gpu = true;
    MPI_Barrier(world); /* so that all have looked before any takes its share */
    return ULM_OK;
}

ulm_status ulm_source_choose_device(ulm_source *source, MPI_Comm world,
                                    const ulm_listener *listener, ulm_error *err) {
    const ulm_device device = source->study->config.device;
    if (device == ULM_DEVICE_CUDA && !ulm_gpu())
        return ulm_refuse(err, "device is cuda, but this build lacks -DVASCULUM_CUDA=ON");
    if (device == ULM_DEVICE_CPU || !ulm_gpu())
        return ULM_OK;
    const ulm_status status = take_gpu(source, world, err);
    if (status == ULM_OK) {
        ulm_say(listener, "device: %s", ulm_gpu()->name());
        return ULM_OK;
    }
    leave_gpu(source);
    if (device == ULM_DEVICE_CUDA)
        return ulm_error_at(status, "device is cuda", err);
    ulm_say(listener, "device: cpu, as %s", err->text);
    return ULM_OK;
}

void ulm_source_clear(ulm_source *source) {
    leave_gpu(source);
    ulm_recording_clear(&source->opened);
    g_clear_pointer(&source->equalizer, ulm_equalizer_free);
    g_clear_pointer(&source->beamformer, ulm_beamformer_free);
    g_clear_pointer(&source->sheet, g_free);
}

static ulm_recording *recording_of(ulm_source *source) {
    return source->study->only ? source->study->only : &source->opened;
}

ulm_status ulm_source_read_channels(void *context, ulm_channel_request request,
                                    ulm_channel_view *view, ulm_error *err) {
    ulm_source *source = context;
    request.first_frame += source->first_in_file;
    ulm_lap(source->timer, source->stage);
    {
        ULM_SPEND_ON(ULM_STORING);
        ULM_TRY(ulm_recording_read_channels(recording_of(source), request, view, err));
        ulm_lap(source->timer,
                source->stage == ULM_STAGE_BEAMFORM ? ULM_STAGE_READ : source->stage);
    }
    if (source->equalizer)
        ulm_equalize(source->equalizer, request.frames, view);
    return ULM_OK;
}

void ulm_source_set_screen(ulm_source *source, const ulm_screen *screen) {
    const ulm_screen_summary summary = ulm_screen_summarize(screen);
    g_clear_pointer(&source->equalizer, ulm_equalizer_free);
    if ((summary.rms_delay_s > 0 && !ulm_has_sheet(screen)) || summary.weighted > 0)
        source->equalizer = ulm_equalizer_new(&source->study->first.acquisition, screen);
    if (source->sheet || ulm_has_sheet(screen))
        g_clear_pointer(&source->beamformer, ulm_beamformer_free);
    g_free(source->sheet);
    source->sheet = ulm_has_sheet(screen) ? g_memdup2(&screen->sheet, sizeof screen->sheet) : NULL;
}

static ulm_status beamform(ulm_source *source, const ulm_volumes *targets, size_t n_targets,
                           ulm_error *err) {
    const bool on_gpu = ulm_source_fills_gpu(source);
    if (!source->beamformer && !on_gpu) {
        ulm_beamform_job job = source->study->beamforming;
        job.sheet = source->sheet;
        job.most_frames = job.sheet ? ulm_source_needs(source->study).batch_frames : 0;
        job.options.method = job.sheet ? ULM_BEAMFORM_DAS : job.options.method;
        source->beamformer = ulm_beamformer_new(&job);
    }
    const size_t first = source->first_in_file;
    source->stage = ULM_STAGE_BEAMFORM;
    const ulm_status status =
        on_gpu ? ulm_gpu_beamformer_run(source->gpu_beamformer, ulm_source_read_channels, source,
                                        first, targets, n_targets, err)
               : ulm_beamformer_run(source->beamformer, ulm_source_read_channels, source, first,
                                    targets, n_targets, err);
    ulm_lap(source->timer, ULM_STAGE_BEAMFORM);
    return status;
}

static ulm_status read_frames(ulm_recording *recording, size_t first, ulm_volumes target,
                              ulm_error *err) {
    ULM_TRY(ulm_recording_read_volumes(recording, first, &target, err));
    for (size_t f = 0; f < target.frames; f++)
        if (!ulm_best_kernels()->all_finite(ulm_volume(&target, f, 0), ulm_box_voxels(target.box)))
            return ulm_refuse(err, "frame %zu holds a NaN or infinite value", first + f);
    return ULM_OK;
}

static ulm_status read_volumes(ulm_source *source, const ulm_volumes *targets, size_t n_targets,
                               ulm_error *err) {
    ulm_recording *recording = recording_of(source);
    ULM_SPEND_ON(ULM_STORING);
    /* One frame alone is copied and checked while it is still in the caches. */
    const size_t step =
        ulm_layout_keeps_frames_apart(ulm_layout_of(recording, 0)) ? 1 : targets->frames;
    for (size_t f = 0; f < targets->frames; f += step)
        for (const ulm_volumes *t = targets; t < targets + n_targets; t++)
            ULM_TRY(read_frames(recording, source->first_in_file + f, ulm_volumes_part(t, f, step),
                                err));
    ulm_lap(source->timer, ULM_STAGE_READ);
    return ULM_OK;
}

static ulm_status open_file(ulm_source *source, const ulm_ensemble *ensemble, ulm_error *err) {
    const ulm_study *study = source->study;
    const char *path = study->paths[ensemble->file];
    ulm_recording *recording = recording_of(source);
    if (g_strcmp0(recording->container.path, path) == 0)
        return ULM_OK;
    ULM_SPEND_ON(ULM_STORING);
    ulm_recording_clear(recording);
    ULM_TRY(ulm_recording_open(path, &study->stated, recording, err));
    if (recording->needs->len > 0 || ulm_recording_difference(&study->first, recording) ||
        recording->frames < ensemble->first_in_file + ensemble->frames)
        return ulm_refuse(err, "%s: changed while the job ran", path);
    return ULM_OK;
}

ulm_status ulm_source_turn_to(ulm_source *source, const ulm_ensemble *ensemble, ulm_error *err) {
    source->first_in_file = ensemble->first_in_file;
    source->stage = ULM_STAGE_CALIBRATE;
    return open_file(source, ensemble, err);
}

ulm_status ulm_source_fill(ulm_source *source, const ulm_ensemble *ensemble, size_t first,
                           const ulm_volumes *targets, size_t n_targets, ulm_error *err) {
    ULM_TRY(open_file(source, ensemble, err));
    source->first_in_file = ensemble->first_in_file + first;
    return ulm_error_at(source->study->first.has_channels
                            ? beamform(source, targets, n_targets, err)
                            : read_volumes(source, targets, n_targets, err),
                        source->study->paths[ensemble->file], err);
}
