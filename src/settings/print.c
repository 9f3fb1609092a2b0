/* The table as text: its values for provenance, its rows for the manual. */
#include "settings/table.h"

#include <math.h>
#include <string.h>

void ulm_append_quoted(GString *yaml, const char *text) {
    g_autoptr(GString) quoted = g_string_new(text);
    g_string_replace(quoted, "'", "''", 0);
    g_string_append_printf(yaml, "'%s'", quoted->str);
}

static void append_numbers(GString *yaml, const ulm_param *param, const double *values) {
    if (isnan(values[0])) {
        g_string_append(yaml, "auto");
        return;
    }
    for (int i = 0; i < MAX(param->count, 1); i++) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(digits, sizeof digits, "%.12g", values[i] / ulm_param_unit(param));
        g_string_append_printf(yaml, "%s%s", i ? ", " : param->count > 1 ? "[" : "", digits);
    }
    g_string_append(yaml, param->count > 1 ? "]" : "");
}

static void append_list(GString *yaml, const ulm_param *param, const void *field) {
    const ulm_rows *rows = field;
    char **const *paths = field;
    const size_t count = param->type == ULM_ROWS ? rows->count : *paths ? g_strv_length(*paths) : 0;
    g_string_append(yaml, count ? "[" : "auto");
    for (size_t i = 0; i < count; i++) {
        g_string_append(yaml, i ? ", " : "");
        if (param->type == ULM_ROWS)
            append_numbers(yaml, param, rows->values + i * (size_t)param->count);
        else
            ulm_append_quoted(yaml, (*paths)[i]);
    }
    g_string_append(yaml, count ? "]" : "");
}

static void append_value(GString *yaml, const ulm_param *param, const void *field) {
    if (param->type == ULM_FLAG)
        g_string_append(yaml, *(const bool *)field ? "true" : "false");
    else if (param->type == ULM_CHOICE)
        g_string_append(yaml, param->choices[*(const int *)field]);
    else if (param->type == ULM_INTEGER)
        g_string_append_printf(yaml, *(const int *)field == ULM_AUTO ? "auto" : "%d",
                               *(const int *)field);
    else if (param->type == ULM_NUMBERS)
        append_numbers(yaml, param, field);
    else
        append_list(yaml, param, field);
}

char *ulm_params_text(const ulm_param_table *table, const void *values,
                      const char *const *prefixes) {
    GString *yaml = g_string_new("");
    for (const ulm_param *p = table->params; p < table->params + table->n_params; p++) {
        bool wanted = !prefixes;
        for (size_t i = 0; prefixes && prefixes[i]; i++)
            wanted |= g_str_has_prefix(p->key, prefixes[i]);
        if (!wanted)
            continue;
        g_string_append_printf(yaml, "%s: ", p->key);
        append_value(yaml, p, (const char *)values + p->offset);
        g_string_append_c(yaml, '\n');
    }
    return g_string_free(yaml, false);
}

static char *allowed_values(const ulm_param *param) {
    if (param->type == ULM_FLAG)
        return g_strdup("true, false");
    if (param->type == ULM_CHOICE)
        return g_strjoinv(", ", (char **)param->choices);
    if (param->type == ULM_PATHS || param->type == ULM_WORDS)
        return g_strdup(param->one_file ? "a path" : param->type == ULM_PATHS ? "paths" : "names");
    if (param->type == ULM_ROWS && param->count == 1)
        return g_strdup_printf("numbers, %.10g to %.10g", param->min, param->max);
    if (param->count <= 1)
        return g_strdup_printf("%.10g to %.10g", param->min, param->max);
    const char *how = param->type == ULM_ROWS ? "lists of " : param->one_for_all ? "1 or " : "";
    return g_strdup_printf("%s%d numbers, %.10g to %.10g", how, param->count, param->min,
                           param->max);
}

char *ulm_params_reference(const ulm_param_table *table) {
    GString *page = g_string_new("| Key | Default | Values | Meaning |\n|---|---|---|---|\n");
    for (const ulm_param *p = table->params; p < table->params + table->n_params; p++) {
        g_autofree char *allowed = allowed_values(p);
        g_string_append_printf(page, "| `%s` | %s | %s | %s |\n", p->key,
                               p->preset ? p->preset : "required", allowed, p->help);
    }
    return g_string_free(page, false);
}
