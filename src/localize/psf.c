#include "localize/psf.h"

#include "base/memory.h"

static ulm_psf layout_for(const ulm_imaging *imaging) {
    int reach[3];
    ulm_psf_reach(imaging, reach);
    const ulm_box box = ulm_box_grow((ulm_box){.size = {1, 1, 1}}, reach);
    return (ulm_psf){.cells = ulm_cells_of(imaging, (double[]){5.5, 5.5, 7}, 5),
                     .canvas = ulm_canvas_for(box, box.size)};
}

double ulm_psf_bytes(const ulm_imaging *imaging) {
    const ulm_psf layout = layout_for(imaging);
    return (double)ulm_psf_length(&layout) * sizeof *layout.tables;
}

ulm_psf ulm_psf_new(const ulm_imaging *imaging) {
    ulm_psf psf = layout_for(imaging);
    psf.tables = ULM_BUFFER(float complex, ulm_psf_length(&psf));
    psf.places = g_new0(ulm_psf_place, psf.cells.count);
    return psf;
}

void ulm_psf_clear(ulm_psf *psf) {
    g_clear_pointer(&psf->tables, g_free);
    g_clear_pointer(&psf->places, g_free);
}

void ulm_psf_set_gaussian(ulm_psf *psf, const double width[3]) {
    const ulm_box box = psf->canvas.box;
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[ULM_X]; x <= -box.low[ULM_X]; x++) {
            const double distance =
                ulm_length((double[]){x / width[0], y / width[1], z / width[2]});
            /* Cut off before the values turn subnormal, which is slow. */
            const float value = distance < 6 ? (float)exp(-0.5 * distance * distance) : 0;
            for (size_t cell = 0; cell < psf->cells.count; cell++)
                psf->tables[cell * psf->canvas.length + ulm_canvas_index(&psf->canvas, x, y, z)] =
                    value;
        }
    ulm_psf_refresh(psf);
}

void ulm_psf_refresh(ulm_psf *psf) {
    const ulm_box box = psf->canvas.box;
    for (size_t cell = 0; cell < psf->cells.count; cell++) {
        ulm_psf_place *place = &psf->places[cell];
        *place = (ulm_psf_place){.table = psf->tables + cell * psf->canvas.length};
        ulm_canvas_sample(ulm_best_kernels(), &psf->canvas, place->table, (double[3]){0},
                          &place->centre);
        ULM_EACH_AXIS (
            k) /* by symmetry; the taps, which are lopsided there, would bias every fit */
            place->centre.slope[k] = I * cimagf(place->centre.slope[k]);
        ULM_EACH_ROW (box, y, z)
            for (int x = 0; x <= -box.low[ULM_X]; x++) { /* the other half mirrors this one */
                const float power =
                    ulm_power(place->table[ulm_canvas_index(&psf->canvas, x, y, z)]);
                const int distance[3] = {x, abs(y), abs(z)};
                ULM_EACH_AXIS (k)
                    place->tail[k][distance[k]] = MAX(place->tail[k][distance[k]], power);
            }
        ULM_EACH_AXIS (k)
            for (int d = ULM_LARGEST_REACH; d >= 0; d--)
                place->tail[k][d] = MAX(place->tail[k][d], place->tail[k][d + 1]);
    }
}

const ulm_psf_place *ulm_psf_at(const ulm_psf *psf, const double at[3]) {
    size_t cell = 0;
    for (int k = 2; k >= 0; k--)
        cell = cell * (size_t)psf->cells.along[k] +
               (size_t)(int)(ulm_cell_coordinate(&psf->cells, k, at[k]) +
                             0.5); // NOLINT: it is positive
    return &psf->places[cell];
}

void ulm_psf_draw(const ulm_psf *psf, const ulm_psf_place *place, const double at[3],
                  float complex amplitude, float unnoticed, const ulm_canvas *canvas,
                  float complex *volume) {
    ulm_box box;
    ULM_EACH_AXIS (k) {
        const int most = -psf->canvas.box.low[k];
        int reach = MIN(ULM_TAPS / 2, most);
        while (reach < most && place->tail[k][reach] * ulm_power(amplitude) > unnoticed)
            reach++;
        box.low[k] = (int)ceil(at[k]) - reach;
        box.size[k] = MAX(2 * reach, 1);
    }
    ulm_canvas_add_shifted(ulm_best_kernels(), &psf->canvas, place->table, canvas, volume,
                           ulm_box_overlap(box, canvas->box), (double[]){-at[0], -at[1], -at[2]},
                           amplitude);
}
