#include "storage/npy.h"

static char *entry(const char *header, const char *key, const char *pattern) {
    g_autofree char *whole = g_strdup_printf("['\"]%s['\"] *: *%s", key, pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : g_strdup("");
}

static ulm_status read_type(const char *header, ulm_array *array, ulm_error *err) {
    const char *const codes[] = {"<i2", "<i4", "<f4", "<f8", "<c8", "<c16"};
    g_autofree char *code = entry(header, "descr", "['\"]([<>|=a-zA-Z0-9]*)");
    for (int i = 0; i < (int)G_N_ELEMENTS(codes); i++)
        if (g_str_equal(code, codes[i])) {
            const ulm_array like = ulm_array_of_type((ulm_sample_type)(ULM_INT16 + i), 0);
            array->is_complex = like.is_complex;
            array->type = like.type;
            return ULM_OK;
        }
    return ulm_refuse(err,
                      "its dtype is '%s': save it as little-endian int16, int32, float or "
                      "complex",
                      code);
}

ulm_status ulm_npy_header(const char *bytes, size_t length, ulm_array *array, size_t *offset,
                          ulm_error *err) {
    const guchar *start = (const guchar *)bytes;
    const size_t text = length >= 12 && start[6] == 1 ? 10 : 12;
    *offset = text;
    for (size_t i = 8; i < text && length >= 12; i++)
        *offset += (size_t)start[i] << 8 * (i - 8);
    if (*offset > length || *offset % 8)
        return ulm_refuse(err, "its NumPy header is damaged");
    g_autofree char *header = g_strndup(bytes + text, *offset - text);
    g_autofree char *fortran = entry(header, "fortran_order", "(True)");
    g_autofree char *shape = entry(header, "shape", "\\(([0-9, ]*)\\)");
    g_auto(GStrv) sizes = g_strsplit(shape, ",", ULM_MOST_AXES + 1);
    *array = (ulm_array){.from_matlab = *fortran};
    while (sizes[array->rank] && *g_strstrip(sizes[array->rank]))
        array->rank++;
    if (array->rank < 1 || array->rank > ULM_MOST_AXES)
        return ulm_refuse(err, "its NumPy header must give a shape of 1 to %d axes", ULM_MOST_AXES);
    for (int k = 0; k < array->rank; k++)
        array->size[*fortran ? array->rank - 1 - k : k] = g_ascii_strtoull(sizes[k], NULL, 10);
    return read_type(header, array, err);
}
