/* Which sums the two-stage method takes in each plane, and how its voxels are made from them. */
#pragma once
#include "beamform/das.h"

enum { ULM_ROW_PHASES = 256, ULM_TWO_STAGE_SPARE = ULM_ROW_TAPS + 2 };

/** The lines that run along one axis. */
typedef struct {
    int along, across;
    bool *member;   /* per channel */
    int first, end; /* the voxels alongside all of them */
} ulm_half;

/** A shot's sums for one row: `count` of them, the first for the sending time `first_sample`. */
typedef struct {
    size_t shot, count, place;
    int first_sample;
} ulm_span;

typedef struct {
    ulm_das das;
    ulm_half halves[2];
    float weights[ULM_ROW_PHASES + 1][ULM_ROW_TAPS];
    size_t sums_length; /* that no row's spans exceed */

    /* Of the plane last planned. */
    GArray *spans;
    ulm_row_term *terms; /* (component, voxel along, shot) */
    size_t *n_terms;     /* per component */
} ulm_two_stage_plan;

ulm_half ulm_half_along(const ulm_beamform_job *job, int along);
double ulm_sums_per_row(const ulm_beamform_job *job, const ulm_wave *wave, int along,
                        double rate_hz);

void ulm_two_stage_plan_init(ulm_two_stage_plan *t, const ulm_beamform_job *job,
                             const ulm_compounding *c, size_t most_groups);
void ulm_two_stage_plan_clear(ulm_two_stage_plan *t);

/** If a half heard a shot, two stages serve the voxels from `first` to before `end` along it, and
 * plain delay-and-sum the rest. */
typedef struct {
    bool heard;
    int first, end;
} ulm_route;

ulm_route ulm_route_of(const ulm_two_stage_plan *t, const ulm_half *h, size_t shot);
void ulm_plan_plane(ulm_two_stage_plan *t, const ulm_half *h, int z);
