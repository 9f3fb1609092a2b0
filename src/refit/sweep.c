/* As in localize/group.h, the likelihood needs the volumes only at the bubbles, and the PSF only
 * between them. So a sweep draws nothing, and its cost follows the beads. */
#include "refit/sweep.h"

#include "refit/follow.h"

/* Paths take turns, so that most pairs of neighbours see each other's latest fit. Those of one turn
 * do not, which lets ranks share them out. */
enum { TURNS = 4 };

typedef struct {
    const ulm_stage_set *set;
    const ulm_kernels *kernels;
    const ulm_bead *beads;
    const ulm_path *paths;
    ulm_bead_index index;
    ulm_reading *readings; /* for each bead */
} sweeper;

/* What the block's own voxels add to the volume at a point; false if nothing. */
static bool sample_block(const sweeper *s, const ulm_volumes *block, size_t frame,
                         const double at[3], ulm_local_shape *shape) {
    ulm_box taps;
    ULM_EACH_AXIS (k) {
        const bool flat = k != ULM_X && ulm_is_flat(&s->set->like.calibration->imaging, k);
        taps.low[k] = flat ? 0 : (int)floor(at[k]) - ULM_TAPS_BEFORE;
        taps.size[k] = flat ? 1 : ULM_TAPS;
        if (taps.low[k] + taps.size[k] <= block->box.low[k] ||
            taps.low[k] >= block->box.low[k] + block->box.size[k])
            return false;
    }
    const ulm_box part = ulm_box_overlap(taps, block->box);
    if (ulm_box_voxels(part) == ulm_box_voxels(taps)) {
        const ulm_canvas canvas = ulm_bare_canvas(block->box);
        ulm_canvas_sample(s->kernels, &canvas, ulm_volume(block, frame, 0), at, shape);
        return true;
    }
    float complex patch[ULM_TAPS * ULM_TAPS * ULM_TAPS] = {0};
    ulm_box_copy(part, ulm_volume(block, frame, 0), block->box, patch, taps);
    const ulm_canvas canvas = ulm_bare_canvas(taps);
    ulm_canvas_sample(s->kernels, &canvas, patch, at, shape);
    return true;
}

static void add_scaled(ulm_reading *reading, float complex scale, const ulm_local_shape *shape) {
    reading->value += scale * shape->value;
    ULM_EACH_AXIS (k) {
        reading->slope[k] += scale * shape->slope[k];
        reading->curvature[k] += scale * shape->curvature[k][k];
    }
}

enum { PARTS = sizeof(ulm_reading) / sizeof(float) };

/* Interpolation is linear, so each block adds its part and no halo travels. The parts are rounded
 * to multiples of a quantum, whose sum is exact in any order. */
static void read_block(const sweeper *s, const ulm_volumes *block, double *sums) {
    const double rounder = 0x1.8p32;
    const int top = block->box.low[ULM_Z], bottom = top + block->box.size[ULM_Z];
    for (size_t frame = 0; frame < block->frames; frame++)
        ULM_EACH_BEAD (e, &s->index, (int)frame, top - ULM_TAPS / 2, bottom + ULM_TAPS / 2) {
            double at[3];
            ulm_local_shape shape;
            ulm_widen(e->at, at);
            if (!sample_block(s, block, frame, at, &shape))
                continue;
            union {
                ulm_reading reading;
                float parts[PARTS];
            } own = {0};
            add_scaled(&own.reading, 1, &shape);
            for (size_t i = 0; i < PARTS; i++)
                sums[(size_t)e->bead * PARTS + i] += (own.parts[i] + rounder) - rounder;
        }
}

static void read_field(const sweeper *s, size_t beads) {
    const ulm_field *field = s->set->field;
    g_autofree double *sums = g_new0(double, (beads + 1) * PARTS);
    for (size_t i = 0; i < field->n_held; i++)
        read_block(s, &field->held[i], sums);
    ulm_sum(field->comm, sums, beads * PARTS);
    for (size_t i = 0; i < beads * PARTS; i++)
        ((float *)s->readings)[i] = (float)sums[i];
}

static bool is_felt(const ulm_psf_place *place, const int reach[3], const double apart[3],
                    float power) {
    const float unnoticed = 0.35F; /* of the noise's power */
    ULM_EACH_AXIS (k)
        if (fabs(apart[k]) > reach[k] || place->tail[k][(int)fabs(apart[k])] * power <= unnoticed)
            return false;
    return true;
}

/* Also notes in `self` what its neighbours mean for it. */
static void subtract_neighbours(const sweeper *s, guint path, ulm_bead *self,
                                ulm_reading *reading) {
    const ulm_frame *like = &s->set->like;
    const ulm_psf *psf = &like->calibration->psf;
    const int *low = psf->canvas.box.low, reach[3] = {-low[0], -low[1], -low[2]};
    const int z = (int)(self->at[ULM_Z] + 0.5F);
    double at[3], stray = 0;
    ulm_widen(self->at, at);
    self->twin = self->overlap = self->crowding = 0;
    ULM_EACH_BEAD (e, &s->index, self->frame, z - reach[ULM_Z], z + reach[ULM_Z]) {
        if ((fabsf(e->at[ULM_X] - self->at[ULM_X]) > (float)reach[ULM_X]) |
            (fabsf(e->at[ULM_Y] - self->at[ULM_Y]) > (float)reach[ULM_Y]) | (e->path == path))
            continue;
        const ulm_bead *other = &s->beads[e->bead];
        const float power = ulm_power(other->amplitude);
        double from[3];
        ulm_widen(other->at, from);
        const double apart[3] = {at[0] - from[0], at[1] - from[1], at[2] - from[2]};
        const ulm_psf_place *place = ulm_psf_at(psf, from);
        if (!is_felt(place, reach, apart, power))
            continue;
        ulm_local_shape h;
        ulm_canvas_sample(s->kernels, &psf->canvas, place->table, apart, &h);
        add_scaled(reading, -other->amplitude, &h);
        stray = MAX(stray, ulm_stray_power(like, power,
                                           ulm_separation(&like->calibration->optics, at, from)));
        self->overlap = MAX(self->overlap, ulm_power(h.value));
        self->crowding += ulm_power(h.value) * sqrtf(power);
        const bool senior = s->paths[e->path].count > s->paths[path].count ||
                            (s->paths[e->path].count == s->paths[path].count && e->path < path);
        if (senior && ulm_power(h.value) > ulm_power(self->twin))
            self->twin = h.value * other->amplitude / sqrtf(power);
    }
    self->stray = (float)stray;
}

static void take_turn(sweeper *s, ulm_paths *paths, guint turn) {
    MPI_Comm comm = s->set->field->comm;
    const guint ranks = (guint)ulm_ranks(comm), me = (guint)ulm_rank(comm);
    g_autoptr(GArray) fitted = ULM_ARRAY(ulm_bead);
    for (guint p = turn + TURNS * me, count = 0; p < paths->paths->len; p += TURNS * ranks) {
        const ulm_bead *old = ulm_beads_of(paths, p, &count);
        ulm_reading *readings = s->readings + (old - s->beads);
        g_array_append_vals(fitted, old, count);
        ulm_bead *beads = ULM_ITEMS(fitted, ulm_bead) + fitted->len - count;
        for (guint i = 0; i < count; i++)
            subtract_neighbours(s, p, &beads[i], &readings[i]);
        ulm_follow_readings(s->set, readings, count, beads);
    }
    ulm_gather_all(comm, fitted);
    const ulm_bead *next = ULM_ITEMS(fitted, ulm_bead);
    for (guint rank = 0; rank < ranks; rank++)
        for (guint p = turn + TURNS * rank, count = 0; p < paths->paths->len; p += TURNS * ranks) {
            ulm_bead *beads = ulm_beads_of(paths, p, &count);
            memcpy(beads, next, count * sizeof *beads);
            next += count;
        }
}

void ulm_sweep_paths(const ulm_stage_set *set, ulm_paths *paths) {
    g_autofree ulm_reading *readings = g_new0(ulm_reading, paths->beads->len + 1);
    sweeper s = {set,
                 ulm_best_kernels(),
                 ULM_ITEMS(paths->beads, ulm_bead),
                 ULM_ITEMS(paths->paths, ulm_path),
                 ulm_index_beads(paths, set->field),
                 readings};
    read_field(&s, paths->beads->len);
    for (guint turn = 0; turn < TURNS; turn++)
        take_turn(&s, paths, turn);
    ulm_bead_index_clear(&s.index);
}
