#include "refit/paths.h"

ulm_paths ulm_paths_new(void) {
    return (ulm_paths){ULM_ARRAY(ulm_path), ULM_ARRAY(ulm_bead)};
}

void ulm_paths_clear(ulm_paths *paths) {
    g_clear_pointer(&paths->paths, g_array_unref);
    g_clear_pointer(&paths->beads, g_array_unref);
}

void ulm_paths_replace(ulm_paths *paths, ulm_paths *fresh) {
    ulm_paths_clear(paths);
    *paths = *fresh;
    *fresh = (ulm_paths){0};
}

void ulm_path_begin(ulm_paths *paths) {
    g_array_append_vals(paths->paths, &(ulm_path){paths->beads->len, 0}, 1);
}

void ulm_path_append(ulm_paths *paths, const ulm_bead *beads, size_t count) {
    ulm_path *path = &g_array_index(paths->paths, ulm_path, paths->paths->len - 1);
    if (path->count > 0) {
        const ulm_bead last = g_array_index(paths->beads, ulm_bead, paths->beads->len - 1);
        for (; count > 0 && beads->frame <= last.frame; count--)
            beads++;
        for (int frame = last.frame + 1; count > 0 && frame < beads->frame; frame++) {
            const float share = (float)(frame - last.frame) / (float)(beads->frame - last.frame);
            ulm_bead between = {.frame = frame};
            ULM_EACH_AXIS (k)
                between.at[k] = last.at[k] + share * (beads->at[k] - last.at[k]);
            g_array_append_val(paths->beads, between);
        }
    }
    g_array_append_vals(paths->beads, beads, (guint)count);
    path->count = paths->beads->len - path->first;
}

ulm_bead_index ulm_index_beads(const ulm_paths *paths, const ulm_field *field) {
    const int depths = field->blocks.whole.size[ULM_Z];
    const size_t bins = field->frames * (size_t)depths;
    const ulm_bead *beads = ULM_ITEMS(paths->beads, ulm_bead);
    const ulm_bead_index index = {depths, g_new0(guint, bins + 2),
                                  g_new(ulm_bead_entry, paths->beads->len + 1)};
    for (const ulm_bead *b = beads; b < beads + paths->beads->len; b++)
        index.starts[ulm_bead_bin(&index, b->frame, (int)(b->at[ULM_Z] + 0.5F)) + 2]++;
    for (size_t bin = 0; bin < bins; bin++)
        index.starts[bin + 2] += index.starts[bin + 1];
    for (guint p = 0, count = 0; p < paths->paths->len; p++)
        for (const ulm_bead *b = ulm_beads_of(paths, p, &count); count-- > 0; b++)
            index.entries[index.starts[ulm_bead_bin(&index, b->frame, (int)(b->at[ULM_Z] + 0.5F)) +
                                       1]++] =
                (ulm_bead_entry){{b->at[0], b->at[1], b->at[2]}, (guint)(b - beads), p};
    return index;
}

void ulm_bead_index_clear(ulm_bead_index *index) {
    g_free(index->starts);
    g_free(index->entries);
}
