/* A configuration, in SI. Each stage owns its part. */
#pragma once
#include "aberration/aberration.h"
#include "analysis/options.h"
#include "beamform/beamformer.h"
#include "clutter/clutter.h"
#include "compare/options.h"
#include "export/export.h"
#include "localize/localize.h"
#include "motion/motion.h"
#include "readers/stated.h"
#include "restore/options.h"
#include "settings/table.h"
#include "simulate/scene.h"
#include "stitch/options.h"
#include "sweep/options.h"
#include "track/link.h"
#include "train/trainer.h"

typedef enum { ULM_DEVICE_AUTO, ULM_DEVICE_CPU, ULM_DEVICE_CUDA } ulm_device;

typedef struct {
    char **files;
    bool continuous;
    ulm_stated input;
    struct {
        double span_m[3][2], step_m[3];
    } grid;
    ulm_beamform_options beamform;
    ulm_aberration_choice aberration;
    ulm_motion_options motion;
    ulm_restore_options restore;
    int ensemble_frames;
    ulm_clutter_options clutter;
    ulm_localize_options localize;
    ulm_track_options track;
    double map_step_m;
    struct {
        double span[2];
        int every;
    } select;
    int team_size;
    double task[2]; /* its index, and how many there are */
    char **scratch;
    double memory_bytes;
    ulm_device device;
} ulm_config;

extern const ulm_param_table ulm_config_table;

static inline bool ulm_is_array_task(const ulm_config *config) {
    return !isnan(config->task[0]);
}

/** For the jobs that take every ensemble. */
ulm_status ulm_expect_whole_study(const ulm_config *config, ulm_error *err);

typedef struct {
    ulm_config reading; /* of which only the keys for reading and beamforming are set */
    ulm_sweep_options options;
} ulm_sweep_config;

struct ulm_settings {
    ulm_settings_kind kind;
    char *source; /* the file and overrides that it came from */
    union {
        ulm_config config;
        ulm_scene scene;
        ulm_export_options export;
        ulm_training training;
        ulm_analysis_options analysis;
        ulm_sensitivity_options sensitivity;
        ulm_stitch_options stitch;
        ulm_sweep_config sweep;
    };
};

/** Refuses settings of the other kind. */
ulm_status ulm_settings_expect(const ulm_settings *settings, ulm_settings_kind kind,
                               ulm_error *err);
