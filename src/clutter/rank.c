#include "clutter/clutter.h"

/* Tissue makes the steep start of the spectrum, with a gap after it or without; bubbles and noise
 * spread their energy over many vectors of like strength. So tissue ends at the first vector that
 * no longer holds a large share of all that is left. A vector under that share, spread over the
 * ensemble's frames, adds little to the noise of any one. */
size_t ulm_tissue_rank(const double *eigenvalues, size_t count) {
    const double rounding = 1e-13 * eigenvalues[0]; /* of single-precision samples */
    size_t rank = 0;
    for (; rank < count / 2 && eigenvalues[rank] > rounding; rank++) {
        double left = 0;
        for (size_t k = rank; k < count; k++)
            left += fmax(eigenvalues[k], 0);
        /* In a short ensemble even bubbles take large shares: up to about ten times the mean. */
        const double large_share = CLAMP(10.0 / (double)(count - rank), 0.06, 0.5);
        /* A few slow or bright bubbles take larger shares still, but on a shelf below a cliff. */
        const bool on_shelf = rank > 0 && eigenvalues[rank] < 0.25 * eigenvalues[rank - 1] &&
                              eigenvalues[rank] < 1e-4 * eigenvalues[0] &&
                              eigenvalues[rank] < 2.5 * eigenvalues[rank + 1];
        if (eigenvalues[rank] < fmax(large_share, on_shelf ? 0.2 : 0) * left)
            break;
    }
    return rank;
}
