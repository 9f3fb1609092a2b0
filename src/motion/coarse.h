/* The shift between two volumes to the nearest voxel, however large, from their middles. */
#pragma once
#include "base/geometry.h"

ulm_box ulm_coarse_window(const ulm_grid *grid);

/** Where `from` lies in `in`. Each holds the window's magnitudes. */
void ulm_coarse_shift(ulm_box window, const double *from, const double *in, double shift[3]);
