#include "base/points.h"

int ulm_order_numbers(const void *a, const void *b) {
    return ULM_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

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

void ulm_shift_points(GArray *points, size_t first_frame) {
    for (guint i = 0; i < points->len; i++) {
        ulm_point *point = &g_array_index(points, ulm_point, i);
        point->frame += (int64_t)first_frame;
        point->path += point->path ? (int64_t)first_frame << 24 : 0;
    }
}
