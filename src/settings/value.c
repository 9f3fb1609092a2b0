#include "settings/value.h"

#include "base/points.h"

#include <math.h>
#include <string.h>

typedef struct {
    const ulm_param *param;
    yaml_document_t *document;
    ulm_error *err;
} reading;

static size_t item_count(const yaml_node_t *list) {
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

static const yaml_node_t *item(const reading *r, const yaml_node_t *list, size_t index) {
    return yaml_document_get_node(r->document, list->data.sequence.items.start[index]);
}

static const char *shown(const yaml_node_t *node) {
    if (node->type == YAML_SCALAR_NODE)
        return ulm_yaml_text(node);
    return node->type == YAML_SEQUENCE_NODE ? "[...]" : "{...}";
}

static ulm_status read_number(const reading *r, const yaml_node_t *node, double *number) {
    const ulm_param *param = r->param;
    const char *text = shown(node);
    char *end = NULL;
    const double value = g_ascii_strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789+-.eE")])
        return ulm_refuse(r->err, "%s is '%s', which is not a number%s", param->key, text,
                          strchr(text, ',') ? ": write decimals with a point, and no commas" : "");
    if (!(value >= param->min && value <= param->max))
        return ulm_refuse(r->err, "%s is %s: it must lie between %g and %g", param->key, text,
                          param->min, param->max);
    *number = value * ulm_param_unit(param);
    return ULM_OK;
}

/* Takes a number, a list, or a list of lists that are each `row_length` long. */
static ulm_status read_numbers(const reading *r, const yaml_node_t *node, size_t row_length,
                               GArray *numbers) {
    const bool is_list = node->type == YAML_SEQUENCE_NODE;
    for (size_t i = 0; i < (is_list ? item_count(node) : 1); i++) {
        const yaml_node_t *row = is_list ? item(r, node, i) : node;
        const bool is_row = row->type == YAML_SEQUENCE_NODE;
        if (is_row && item_count(row) != row_length)
            return ulm_refuse(r->err, "%s has an inner list of %zu numbers, where %zu belong",
                              r->param->key, item_count(row), row_length);
        for (size_t j = 0; j < (is_row ? row_length : 1); j++) {
            double number = 0;
            ULM_TRY(read_number(r, is_row ? item(r, row, j) : row, &number));
            g_array_append_val(numbers, number);
        }
    }
    return ULM_OK;
}

static ulm_status assign_numbers(const reading *r, const yaml_node_t *node, double *field) {
    const ulm_param *param = r->param;
    const size_t count = (size_t)MAX(param->count, 1);
    g_autoptr(GArray) numbers = ULM_ARRAY(double);
    ULM_TRY(read_numbers(r, node, param->spans ? 2 : count, numbers));
    if (numbers->len != count && !(param->one_for_all && numbers->len == 1))
        return ulm_refuse(r->err, "%s takes %s%zu number%s, not %u", param->key,
                          param->one_for_all ? "1 or " : "", count, count > 1 ? "s" : "",
                          numbers->len);
    for (size_t i = 0; i < count; i++)
        field[i] = g_array_index(numbers, double, i % numbers->len);
    for (size_t i = 0; param->spans && i < count; i += 2)
        if (field[i] > field[i + 1])
            return ulm_refuse(r->err, "%s runs backwards: give the lower end first", param->key);
    return ULM_OK;
}

static ulm_status assign_rows(const reading *r, const yaml_node_t *node, ulm_rows *field) {
    const size_t width = (size_t)r->param->count;
    g_autoptr(GArray) numbers = ULM_ARRAY(double);
    ULM_TRY(read_numbers(r, node, width, numbers));
    if (numbers->len == 0 || numbers->len % width)
        return ulm_refuse(r->err, "%s takes lists of %zu numbers each", r->param->key, width);

    field->count = numbers->len / width;
    field->values = g_array_steal(numbers, NULL);
    return ULM_OK;
}

static ulm_status assign_integer(const reading *r, const yaml_node_t *node, int *field) {
    double number = 0;
    ULM_TRY(read_number(r, node, &number));
    if (number != floor(number))
        return ulm_refuse(r->err, "%s is %s: it must be a whole number", r->param->key,
                          shown(node));
    *field = (int)number;
    return ULM_OK;
}

static int find_word(const char *const *words, const char *text) {
    for (int i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(words[i], text) == 0)
            return i;
    return -1;
}

static ulm_status assign_flag(const reading *r, const yaml_node_t *node, bool *field) {
    const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const int found = find_word(words, shown(node));
    if (found < 0)
        return ulm_refuse(r->err, "%s is '%s': it must be true or false", r->param->key,
                          shown(node));
    *field = found % 2;
    return ULM_OK;
}

static ulm_status assign_choice(const reading *r, const yaml_node_t *node, int *field) {
    const int found = find_word(r->param->choices, shown(node));
    if (found < 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)r->param->choices);
        return ulm_refuse(r->err, "%s is '%s': choose among %s", r->param->key, shown(node), list);
    }
    *field = found;
    return ULM_OK;
}

/* The folder's own name must not be taken for a pattern. */
static char *path_in(const char *folder, const char *pattern, bool literal) {
    if (g_path_is_absolute(pattern))
        return g_strdup(pattern);
    const bool at_home = g_str_has_prefix(pattern, "~/");
    GString *joined = g_string_new("");
    for (const char *c = at_home ? g_get_home_dir() : folder; *c; c++)
        g_string_append_printf(joined, !literal && strchr("*?[\\", *c) ? "\\%c" : "%c", *c);
    g_string_append_printf(joined, "/%s", pattern + (at_home ? 2 : 0));
    return g_string_free(joined, false);
}

static ulm_status assign_names(const reading *r, const yaml_node_t *node, const char *folder,
                               char ***field) {
    const bool is_list = node->type == YAML_SEQUENCE_NODE;
    const size_t count = is_list ? item_count(node) : 1;
    g_auto(GStrv) paths = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = ulm_yaml_text(is_list ? item(r, node, i) : node);
        if (!text || !*text)
            break;
        paths[i] = r->param->type == ULM_PATHS ? path_in(folder, text, r->param->one_file)
                                               : g_strdup(text);
    }
    if (r->param->one_file && (count != 1 || !paths[0]))
        return ulm_refuse(r->err, "%s takes one path", r->param->key);
    if (count == 0 || !paths[count - 1])
        return ulm_refuse(r->err, "%s takes %s, or a list of them", r->param->key,
                          r->param->type == ULM_PATHS ? "a path or a pattern" : "a name");

    *field = g_steal_pointer(&paths);
    return ULM_OK;
}

ulm_status ulm_param_assign(const ulm_param *param, yaml_document_t *document,
                            const yaml_node_t *node, const char *folder, void *values,
                            ulm_error *err) {
    const reading r = {param, document, err};
    void *field = (char *)values + param->offset;
    const bool automatic =
        g_strcmp0(param->preset, "auto") == 0 && g_ascii_strcasecmp(shown(node), "auto") == 0;
    switch (param->type) {
    case ULM_FLAG:
        return assign_flag(&r, node, field);
    case ULM_CHOICE:
        return assign_choice(&r, node, field);
    case ULM_ROWS:
        ulm_rows_clear(field);
        return automatic ? ULM_OK : assign_rows(&r, node, field);
    case ULM_PATHS:
    case ULM_WORDS:
        g_clear_pointer((char ***)field, g_strfreev);
        return automatic ? ULM_OK : assign_names(&r, node, folder, field);
    case ULM_INTEGER:
        *(int *)field = ULM_AUTO;
        return automatic ? ULM_OK : assign_integer(&r, node, field);
    case ULM_NUMBERS:
        break;
    }
    for (int i = 0; i < MAX(param->count, 1); i++)
        ((double *)field)[i] = NAN;
    return automatic ? ULM_OK : assign_numbers(&r, node, field);
}
