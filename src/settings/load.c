/* Walks a YAML file, and overrides, matching their keys to the table. */
#include "settings/value.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

enum { LARGEST_FILE = 16 << 20 }; /* far more than any list of recordings */

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

typedef struct {
    const ulm_param_table *table;
    void *values;
    const char *folder;
    GHashTable *seen; /* the keys of this document */
    size_t line;      /* of the last thing looked at */
    yaml_document_t *document;
    ulm_error *err;
} walk;

static size_t edit_distance(const char *a, const char *b) {
    const size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (g_ascii_tolower(*a) != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *last_part(const char *key) {
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

static ulm_status refuse_unknown(const walk *w, const char *key) {
    g_autofree char *nearest = NULL;
    size_t least = G_MAXSIZE;
    for (size_t i = 0; i < w->table->n_params; i++) {
        const char *known = w->table->params[i].key;
        g_autofree char *section = g_strndup(known, strcspn(known, "."));
        /* A key may be misspelt, a misspelt section, or in the wrong section. */
        const size_t distances[] = {edit_distance(key, known), edit_distance(key, section),
                                    edit_distance(last_part(key), last_part(known)) + 2};
        for (size_t d = 0; d < G_N_ELEMENTS(distances); d++)
            if (distances[d] < least) {
                least = distances[d];
                g_free(nearest);
                nearest = g_strdup(d == 1 ? section : known);
            }
    }
    return ulm_refuse(w->err, "unknown key '%s'; did you mean %s?", key, nearest);
}

static bool is_null(const yaml_node_t *node) {
    const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains(spellings, ulm_yaml_text(node));
}

static ulm_status visit(walk *w, const char *key, const yaml_node_t *node);

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's sections
static ulm_status visit_section(walk *w, const char *section, const yaml_node_t *node) {
    if (is_null(node))
        return ULM_OK;
    if (node->type != YAML_MAPPING_NODE)
        return ulm_refuse(w->err, "%s must hold lines of the form 'key: value'",
                          *section ? section : "the file");
    g_autofree char *key = NULL;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name_node = yaml_document_get_node(w->document, pair->key);
        const char *name = ulm_yaml_text(name_node);
        w->line = name_node->start_mark.line + 1;
        if (!name || !*name)
            return ulm_refuse(w->err, "a key must be a plain word");
        if (key && g_ascii_isdigit(*name)) /* inside braces, YAML splits 7,8 at the comma */
            return ulm_refuse(w->err,
                              "%s has ',%s' after its number: write decimals with a point, and "
                              "no commas",
                              key, name);
        g_free(key);
        key = g_strconcat(section, *section ? "." : "", name, NULL);
        ULM_TRY(visit(w, key, yaml_document_get_node(w->document, pair->value)));
    }
    return ULM_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static ulm_status visit(walk *w, const char *key, const yaml_node_t *node) {
    g_autofree char *prefix = g_strconcat(key, ".", NULL);
    for (size_t i = 0; i < w->table->n_params; i++) {
        const ulm_param *param = &w->table->params[i];
        if (!*key || g_str_has_prefix(param->key, prefix))
            return visit_section(w, key, node);
        if (strcmp(param->key, key) != 0)
            continue;
        if (!g_hash_table_add(w->seen, (void *)param))
            return ulm_refuse(w->err, "%s is given twice", key);
        if (is_null(node))
            return ulm_refuse(w->err, "%s has no value", key);
        return ulm_param_assign(param, w->document, node, w->folder, w->values, w->err);
    }
    return refuse_unknown(w, key);
}

static ulm_status parse(walk *w, yaml_parser_t *parser, yaml_document_t *document) {
    if (yaml_parser_load(parser, document))
        return ULM_OK;
    w->line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) {
        w->line = 0;
        return ulm_refuse(w->err, "not UTF-8 text (%s at byte %zu)", parser->problem,
                          parser->problem_offset);
    }
    return ulm_refuse(w->err, "not valid YAML: %s %s", parser->problem,
                      parser->context ? parser->context : "");
}

/* Applies YAML text as the value of `key`; the empty key is the whole table. */
static ulm_status apply(walk *w, const char *key, const char *text, size_t length) {
    g_auto(yaml_parser_t) parser;
    g_auto(yaml_document_t) document = {0}, extra = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    ULM_TRY(parse(w, &parser, &document));
    const yaml_node_t *root = yaml_document_get_root_node(&document);
    if (!root)
        return *key ? ulm_refuse(w->err, "%s has no value", key) : ULM_OK;
    ULM_TRY(parse(w, &parser, &extra));
    const yaml_node_t *second = yaml_document_get_root_node(&extra);
    if (second && !is_null(second)) {
        w->line = second->start_mark.line + 1;
        return ulm_refuse(w->err, "a second YAML document starts here; remove the '---'");
    }
    walk inside = *w;
    inside.document = &document;
    inside.seen = seen;
    const ulm_status status = visit(&inside, key, root);
    w->line = inside.line;
    return status;
}

static ulm_status apply_file(walk w, const char *path) {
    GStatBuf facts;
    if (g_stat(path, &facts) != 0)
        return ulm_refuse(w.err, "%s: %s", path, g_strerror(errno));
    if (facts.st_size > LARGEST_FILE)
        return ulm_refuse(w.err, "%s: too large to be a YAML file of settings", path);
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    size_t length = 0;
    if (!g_file_get_contents(path, &text, &length, &failure))
        return ulm_refuse(w.err, "%s", failure->message);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    w.folder = folder;
    const ulm_status status = apply(&w, "", text, length);
    g_autofree char *place = w.line ? g_strdup_printf("%s:%zu", path, w.line) : g_strdup(path);
    return ulm_error_at(status, place, w.err);
}

static ulm_status apply_override(walk *w, const char *override) {
    const char *equals = strchr(override, '=');
    g_autofree char *key = g_strndup(override, equals ? (size_t)(equals - override) : 0);
    if (!equals || !*g_strstrip(key))
        return ulm_refuse(w->err, "--set %s: write it as KEY=VALUE", override);
    g_autofree char *place = g_strconcat("--set ", override, NULL);
    return ulm_error_at(apply(w, key, equals + 1, strlen(equals + 1)), place, w->err);
}

ulm_status ulm_params_load(const ulm_param_table *table, const char *path,
                           const char *const *overrides, void *values, ulm_error *err) {
    g_autofree char *here = g_get_current_dir();
    walk w = {.table = table, .values = values, .folder = here, .err = err};
    for (const ulm_param *p = table->params; p < table->params + table->n_params; p++)
        if (p->preset)
            ULM_TRY(apply(&w, p->key, p->preset, strlen(p->preset)));
    if (path)
        ULM_TRY(apply_file(w, path));
    for (; overrides && *overrides; overrides++)
        ULM_TRY(apply_override(&w, *overrides));
    for (const ulm_param *p = table->params; p < table->params + table->n_params; p++)
        if (path && p->type == ULM_PATHS && !p->preset && !*(char ***)((char *)values + p->offset))
            return ulm_refuse(err, "%s: %s is missing", path, p->key);
    return ULM_OK;
}

void ulm_params_clear(const ulm_param_table *table, void *values) {
    for (const ulm_param *p = table->params; p < table->params + table->n_params; p++) {
        void *field = (char *)values + p->offset;
        if (p->type == ULM_PATHS || p->type == ULM_WORDS)
            g_strfreev(*(char ***)field);
        if (p->type == ULM_ROWS)
            g_free(((ulm_rows *)field)->values);
    }
    memset(values, 0, table->size);
}
