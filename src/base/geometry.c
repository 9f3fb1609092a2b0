#include "base/geometry.h"

#include <string.h>

ulm_box ulm_box_overlap(ulm_box a, ulm_box b) {
    ulm_box both;
    ULM_EACH_AXIS (k) {
        both.low[k] = MAX(a.low[k], b.low[k]);
        both.size[k] = MIN(a.low[k] + a.size[k], b.low[k] + b.size[k]) - both.low[k];
        if (both.size[k] <= 0)
            return (ulm_box){0};
    }
    return both;
}

ulm_box ulm_box_grow(ulm_box box, const int margin[3]) {
    ULM_EACH_AXIS (k) {
        box.low[k] -= margin[k];
        box.size[k] += 2 * margin[k];
    }
    return box;
}

void ulm_box_copy(ulm_box part, const float complex *from, ulm_box from_box, float complex *to,
                  ulm_box to_box) {
    ULM_EACH_ROW (part, y, z)
        memcpy(to + ulm_box_index(to_box, part.low[0], y, z),
               from + ulm_box_index(from_box, part.low[0], y, z),
               (size_t)part.size[0] * sizeof *to);
}

ulm_box ulm_box_part(const int size[3], const int parts[3], size_t index) {
    ulm_box part;
    ULM_EACH_AXIS (k) {
        const size_t along = (size_t)parts[k], place = index % along;
        part.low[k] = (int)ulm_share((size_t)size[k], place, along);
        part.size[k] = (int)ulm_share((size_t)size[k], place + 1, along) - part.low[k];
        index /= along;
    }
    return part;
}
