#include "base/imaging.h"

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

size_t ulm_cell_of(const ulm_cells *cells, int x, int y, int z) {
    const int voxel[3] = {x, y, z};
    size_t cell = 0;
    for (int k = 2; k >= 0; k--)
        cell = cell * (size_t)cells->along[k] +
               (size_t)(((voxel[k] + 1) * cells->along[k] - 1) / cells->grid_size[k]);
    return cell;
}

double ulm_cells_interpolate(const ulm_cells *cells, const double *values, const double at[3]) {
    double sum = 0, share[3];
    size_t first = 0, strides[3], stride = 1;
    ULM_EACH_AXIS (k) {
        const double coordinate = ulm_cell_coordinate(cells, k, at[k]);
        share[k] = coordinate - (int)coordinate;
        first += (size_t)coordinate * stride;
        strides[k] = share[k] > 0 ? stride : 0;
        stride *= (size_t)cells->along[k];
    }
    for (size_t corner = 0; corner < 8; corner++) {
        double weight = 1;
        size_t index = first;
        ULM_EACH_AXIS (k) {
            weight *= corner >> k & 1 ? share[k] : 1 - share[k];
            index += (corner >> k & 1) * strides[k];
        }
        sum += weight * values[index];
    }
    return sum;
}
