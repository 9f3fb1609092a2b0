#include "localize/imaging.h"

ulm_cells ulm_cells_of(const ulm_imaging *imaging, const double wavelengths[3], int most) {
    ulm_cells cells = {.count = 1};
    ULM_EACH_AXIS (k) {
        const int size = imaging->grid.size[k];
        const int edge = ulm_in_voxels(imaging, k, wavelengths[k], 4, 1 << 20);
        cells.grid_size[k] = size;
        cells.along[k] = CLAMP((size + edge / 2) / edge, 1, most);
        cells.count *= (size_t)cells.along[k];
    }
    return cells;
}

ulm_box ulm_cell_box(const ulm_cells *cells, size_t cell) {
    return ulm_box_part(cells->grid_size, cells->along, cell);
}
