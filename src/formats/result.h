/* result.h5, which is laid out first and then filled piece by piece. */
#pragma once
#include "base/acquisition.h"
#include "base/affine.h"
#include "base/brick.h"
#include "base/geometry.h"
#include "base/progress.h"
#include "base/screen.h"
#include "formats/brick_maps.h"
#include "formats/tables.h"

typedef struct {
    int64_t first_frame, clutter_rank;
    double pause_s; /* before it */
    bool used;
} ulm_ensemble_record;

typedef struct {
    ulm_timer timer;
    double peak_bytes;
} ulm_rank_record;

/** One probe position of a stitched result. */
typedef struct {
    ulm_affine pose;     /* from its own coordinates to the result's */
    double span_m[3][2]; /* of its map, in its own */
    double seconds;      /* of used frames */
    double error_m;      /* of the pose; NaN if that was given */
    int64_t first_frame;
} ulm_position;

typedef struct {
    ulm_grid map_grid;
    size_t frames, points, tracks, track_rows;
    size_t ensembles;
    const ulm_ensemble_record *per_ensemble;
    double frame_rate_hz, wavelength_m;
    const char *source, *settings, *inputs, *kernels;
    int ranks, teams;
    size_t blocks, detected;   /* the ensembles that this run turned into points */
    GArray *records;           /* of ulm_rank_record; needed only for signing */
    GArray *motion;            /* of ulm_frame_motion, for every frame; likewise */
    GArray *singular_values;   /* of float: each ensemble's, one for each of its frames; likewise */
    const double *psf_width_m; /* three, at half its height; 0 if none was measured */
    const ulm_screen *screen;
    const ulm_acquisition *acquisition; /* if the screen has any elements */
    const double *times_s;              /* if NULL, they follow from the rate and the pauses */
    size_t n_positions;                 /* 0 unless it was stitched */
    const ulm_position *positions;
} ulm_result_header;

/** Over the ranks. */
double ulm_mean_seconds(const ulm_result_header *header, ulm_stage stage);

/** Creates the tables and maps of a ulm_result_header, all still to be filled. */
ulm_status ulm_result_lay_out(hid_t file, const void *header, ulm_error *err);

/** Writes the rest of the header, which may have changed since. */
ulm_status ulm_result_sign(hid_t file, const ulm_result_header *header, ulm_error *err);

enum { ULM_POWER_DOPPLER, ULM_B_MODE, ULM_IMAGES };
extern const char *const ulm_image_names[ULM_IMAGES];

ulm_status ulm_result_put_images(hid_t file, const ulm_grid *grid, float *const images[ULM_IMAGES],
                                 ulm_error *err);

/** Appends a brick to `packed`, compressed as the file stores it. Only a result with positions has
 *  rates; else they are NULL. */
void ulm_brick_pack(ulm_brick_packer *packer, const ulm_brick *brick, const float *rates_hz,
                    GArray *packed);

/** Stores any number of packed bricks. */
ulm_status ulm_result_put_bricks(hid_t file, const GArray *packed, ulm_error *err);

/** Opens a result for reading, and checks its version. */
ulm_status ulm_result_open(const char *path, ulm_h5 *file, ulm_error *err);

/** A few lines on what the file holds; NULL if it is no result. */
char *ulm_result_describe(hid_t file);

/** An open result, with all of it that is small. What it lacks is empty, or NaN. */
typedef struct {
    ulm_h5 file;
    ulm_result_header header; /* but for its singular values, and how the work was shared */
    const char *created;
    ulm_grid image_grid;      /* of size 0 if there are no images */
    ulm_rows times_s;         /* of the frames */
    ulm_rows singular_values; /* (ensemble, vector), as single numbers */
    GPtrArray *owned;
} ulm_stored_result;

/** Clear it on failure too. */
ulm_status ulm_result_read(const char *path, ulm_stored_result *result, ulm_error *err);
void ulm_stored_result_clear(ulm_stored_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_stored_result, ulm_stored_result_clear)

/** NaN if there is no such frame. */
static inline double ulm_time_of(const ulm_stored_result *result, int64_t frame) {
    return (size_t)frame < result->times_s.count ? result->times_s.values[frame] : NAN;
}

/** The number that a key had in the run, in the key's own unit; NaN if it had none. */
double ulm_result_setting(const ulm_stored_result *result, const char *key);

/** Gives one of `shares` parts of the stored bricks. */
typedef void ulm_brick_taker(void *context, const ulm_brick *brick);
ulm_status ulm_result_each_brick(const ulm_stored_result *result, size_t share, size_t shares,
                                 ulm_brick_taker *take, void *context, ulm_error *err);
