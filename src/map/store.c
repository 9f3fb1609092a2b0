#include "map/store.h"

#include "base/brick.h"
#include "base/geometry.h"
#include "base/scratch.h"
#include "base/timer.h"

#include <errno.h>
#include <stdio.h>

enum { READ_AT_ONCE = 1024 };

typedef struct {
    GArray *entries;
    guint used;
    size_t next, end; /* of the entries that are still in the file */
} run;

struct ulm_map_store {
    const char *folder;
    size_t most;
    GArray *recent; /* NULL once reading has begun */
    GArray *runs;
    FILE *file;
    size_t in_file;
};

static int by_key(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_voxel_sums *)a)->key, ((const ulm_voxel_sums *)b)->key);
}

void ulm_merge_voxels(GArray *entries, bool add) {
    g_array_sort(entries, by_key); /* stable */
    ulm_voxel_sums *all = ULM_ITEMS(entries, ulm_voxel_sums);
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++)
        if (kept == 0 || all[kept - 1].key != all[i].key) {
            all[kept++] = all[i];
        } else if (add) {
            all[kept - 1].count += all[i].count;
            all[kept - 1].speed += all[i].speed;
            ULM_EACH_AXIS (k)
                all[kept - 1].velocity[k] += all[i].velocity[k];
        }
    g_array_set_size(entries, kept);
}

ulm_map_store *ulm_map_store_new(const char *folder, size_t most_in_memory) {
    const ulm_map_store store = {folder, most_in_memory, ULM_ARRAY(ulm_voxel_sums), ULM_ARRAY(run)};
    return g_memdup2(&store, sizeof store);
}

void ulm_map_store_free(ulm_map_store *s) {
    for (guint i = 0; i < s->runs->len; i++)
        g_array_unref(g_array_index(s->runs, run, i).entries);
    g_array_unref(s->runs);
    g_clear_pointer(&s->recent, g_array_unref);
    if (s->file)
        (void)fclose(s->file);
    g_free(s);
}

static ulm_status disk_failure(const ulm_map_store *s, ulm_error *err) {
    return ulm_fail(err, "%s: cannot keep the map's scratch data: %s", s->folder,
                    g_strerror(errno));
}

static ulm_status spill(ulm_map_store *s, ulm_error *err) {
    ULM_SPEND_ON(ULM_STORING);
    const size_t count = s->recent->len;
    if (!s->file) {
        int descriptor = -1;
        ULM_TRY(ulm_scratch_file(s->folder, &descriptor, err));
        s->file = fdopen(descriptor, "w+");
    }
    if (!s->file || fwrite(s->recent->data, sizeof(ulm_voxel_sums), count, s->file) != count ||
        fflush(s->file) != 0)
        return disk_failure(s, err);
    g_array_append_vals(s->runs,
                        &(run){ULM_ARRAY(ulm_voxel_sums), 0, s->in_file, s->in_file + count}, 1);
    s->in_file += count;
    g_array_set_size(s->recent, 0);
    return ULM_OK;
}

ulm_status ulm_map_store_add(ulm_map_store *s, const GArray *entries, ulm_error *err) {
    g_array_append_vals(s->recent, entries->data, entries->len);
    if (s->recent->len < s->most)
        return ULM_OK;
    ulm_merge_voxels(s->recent, true);
    return s->recent->len > s->most / 2 ? spill(s, err) : ULM_OK;
}

/* Gives the run's first unused entry, or NULL. */
static ulm_status peek(const ulm_map_store *s, run *r, const ulm_voxel_sums **entry,
                       ulm_error *err) {
    if (r->used == r->entries->len && r->next < r->end) {
        ULM_SPEND_ON(ULM_STORING);
        const size_t count = MIN(READ_AT_ONCE, r->end - r->next);
        g_array_set_size(r->entries, (guint)count);
        if (fseeko(s->file, (off_t)(r->next * sizeof **entry), SEEK_SET) != 0 ||
            fread(r->entries->data, sizeof **entry, count, s->file) != count)
            return disk_failure(s, err);
        r->next += count;
        r->used = 0;
    }
    *entry = r->used < r->entries->len ? &g_array_index(r->entries, ulm_voxel_sums, r->used) : NULL;
    return ULM_OK;
}

ulm_status ulm_map_store_next(ulm_map_store *s, GArray *entries, ulm_error *err) {
    if (s->recent) {
        ulm_merge_voxels(s->recent, true);
        g_array_append_vals(s->runs, &(run){g_steal_pointer(&s->recent)}, 1);
    }
    run *runs = ULM_ITEMS(s->runs, run);
    const ulm_voxel_sums *entry = NULL;
    uint64_t brick = UINT64_MAX;
    for (run *r = runs; r < runs + s->runs->len; r++) {
        ULM_TRY(peek(s, r, &entry, err));
        brick = entry ? MIN(brick, entry->key / ULM_BRICK_VOXELS) : brick;
    }
    g_array_set_size(entries, 0);
    for (run *r = runs; r < runs + s->runs->len; r++)
        for (;; r->used++) {
            ULM_TRY(peek(s, r, &entry, err));
            if (!entry || entry->key / ULM_BRICK_VOXELS != brick)
                break;
            g_array_append_vals(entries, entry, 1);
        }
    if (s->runs->len > 1)
        ulm_merge_voxels(entries, true);
    return ULM_OK;
}
