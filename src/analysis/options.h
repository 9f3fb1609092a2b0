/* The keys of `analyze`. */
#pragma once
#include "analysis/resolution.h"
#include "atlas/options.h"
#include "dynamics/sensing.h"
#include "settings/table.h"

typedef struct {
    ulm_resolution_options resolution;
    ulm_rows lines_m;
    ulm_atlas_options regions;
    char **triggers_path, **stimulus_path;
    double heart_span_hz[2], stimulus_delay_s;
    ulm_sensing_options sensing;
    bool png;
    double memory_bytes;
} ulm_analysis_options;

extern const ulm_param_table ulm_analysis_table;
