/* A map or an image of the result, cut to the region and coarsened, a plane at a time. */
#pragma once
#include "export/export.h"

typedef struct {
    const char *name, *dataset, *unit;
    size_t components;
    bool is_map;  /* else an image, on the grid of the volumes */
    bool is_mean; /* over the tracks; else coarser voxels add up */
    bool optional;
} ulm_quantity;

/** Those that a result may hold; ended by one with no name. */
extern const ulm_quantity ulm_quantities[];

typedef struct {
    hid_t result;
    const ulm_quantity *quantity;
    ulm_box source; /* the result's voxels in the region */
    int factor;     /* so many of them, along each axis, make one */
    ulm_grid grid;
} ulm_planes;

ulm_status ulm_planes_of(const ulm_export_job *job, const ulm_quantity *quantity,
                         ulm_planes *planes, ulm_error *err);

typedef void ulm_plane_taker(void *context, const float *plane, size_t bytes);

enum { ULM_ALL_COMPONENTS = -1 };

/** Gives each plane in turn, as (y, x) of one component or (y, x, component) of all. */
ulm_status ulm_each_plane(const ulm_planes *planes, int component, ulm_plane_taker *take,
                          void *context, ulm_error *err);
