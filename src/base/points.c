#include "base/points.h"

int ulm_point_order(const void *a, const void *b) {
    const ulm_point *p = a, *q = b;
    int order = ULM_ORDER(p->frame, q->frame);
    for (int k = 2; k >= 0 && order == 0; k--)
        order = ULM_ORDER(p->position_m[k], q->position_m[k]);
    return order;
}

void ulm_truth_clear(ulm_truth *truth) {
    g_clear_pointer(&truth->rows, g_array_unref);
}
