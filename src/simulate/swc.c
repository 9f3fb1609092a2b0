#include "simulate/swc.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

enum { ID, TYPE, X, Y, Z, RADIUS, PARENT, FIELDS, LARGEST_FILE = 256 << 20 };
enum { UNPLACED = -1, CLIMBED = -2 };

typedef struct {
    double fields[FIELDS];
    int line, place;
} entry;

/* Appends nothing for a blank line or a comment. */
static ulm_status parse_line(char *text, int line, GArray *entries, ulm_error *err) {
    entry e = {.line = line, .place = UNPLACED};
    int count = 0;
    text[strcspn(text, "#")] = 0;
    for (char *rest = NULL, *end = NULL, *word = NULL;
         (word = strtok_r(count ? NULL : text, " \t\r", &rest)); count++) {
        const double number = g_ascii_strtod(word, &end);
        if (*end || !isfinite(number))
            return ulm_refuse(err,
                              "line %d: '%.40s' is not a number like 1.5; separate them by spaces",
                              line, word);
        if (count < FIELDS)
            e.fields[count] = number;
    }
    if (count > 0 && count != FIELDS)
        return ulm_refuse(err, "line %d has %d numbers, not id, type, x, y, z, radius and parent",
                          line, count);
    if (count > 0 && !(e.fields[RADIUS] >= 1e-3 && e.fields[RADIUS] <= 1e4))
        return ulm_refuse(err, "line %d: the radius must be from 0.001 to 10000 micrometres", line);
    g_array_append_vals(entries, &e, count > 0);
    return ULM_OK;
}

static ulm_status parse(const char *path, GArray *entries, ulm_error *err) {
    GStatBuf file = {0};
    if (g_stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > LARGEST_FILE)
        return ulm_refuse(err, "there is no such file of at most %d MB", LARGEST_FILE >> 20);
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    size_t bytes = 0;
    if (!g_file_get_contents(path, &text, &bytes, &error))
        return ulm_refuse(err, "%s", error->message);
    if (strlen(text) != bytes)
        return ulm_refuse(err, "it is binary or UTF-16: save it as UTF-8");
    g_auto(GStrv) lines = g_strsplit_set(text + 3 * g_str_has_prefix(text, "\xEF\xBB\xBF"),
                                         strchr(text, '\n') ? "\n" : "\r", -1);
    for (int i = 0; lines[i]; i++)
        ULM_TRY(parse_line(lines[i], i + 1, entries, err));
    return ULM_OK;
}

/* Places an entry after all its ancestors. */
static ulm_status place(entry *e, GHashTable *by_id, GArray *nodes, ulm_error *err) {
    g_autoptr(GPtrArray) climbed = g_ptr_array_new();
    while (e && e->place < 0) {
        if (e->place == CLIMBED)
            return ulm_refuse(err, "line %d: the node is its own ancestor", e->line);
        entry *parent = g_hash_table_lookup(by_id, &e->fields[PARENT]);
        if (!parent && e->fields[PARENT] != -1)
            return ulm_refuse(err, "line %d: no node has the id %g", e->line, e->fields[PARENT]);
        e->place = CLIMBED;
        g_ptr_array_add(climbed, e);
        e = parent;
    }
    for (int parent = e ? e->place : -1; climbed->len > 0; parent = e->place) {
        e = g_ptr_array_steal_index(climbed, climbed->len - 1);
        const double *um = e->fields;
        e->place = (int)nodes->len;
        const ulm_tree_node node = {
            {um[X] * 1e-6, um[Y] * 1e-6, um[Z] * 1e-6}, um[RADIUS] * 1e-6, parent};
        g_array_append_val(nodes, node);
    }
    return ULM_OK;
}

static ulm_status read_nodes(const char *path, GArray *nodes, ulm_error *err) {
    g_autoptr(GArray) entries = ULM_ARRAY(entry);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_double_hash, g_double_equal);
    ULM_TRY(parse(path, entries, err));
    entry *all = ULM_ITEMS(entries, entry);
    for (guint i = 0; i < entries->len; i++)
        if (!g_hash_table_insert(by_id, &all[i].fields[ID], &all[i]))
            return ulm_refuse(err, "line %d: the id %g comes twice", all[i].line,
                              all[i].fields[ID]);
    for (guint i = 0; i < entries->len; i++)
        ULM_TRY(place(&all[i], by_id, nodes, err));
    return ULM_OK;
}

ulm_status ulm_swc_read(const char *path, GArray *nodes, ulm_error *err) {
    return ulm_error_at(read_nodes(path, nodes, err), path, err);
}
