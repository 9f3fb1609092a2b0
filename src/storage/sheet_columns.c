/* The names, units and numbers in a sheet's cells. */
#include "storage/sheet_columns.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

typedef struct {
    const char *names; /* each between spaces */
    char kind;
    double in_si;
} known_unit;

static const known_unit units[] = {
    {" s sec secs second seconds ", 't', 1},
    {" ms msec millisecond milliseconds ", 't', 1e-3},
    {" us \u03bcs usec microsecond microseconds ", 't', 1e-6},
    {" ns nanoseconds ", 't', 1e-9},
    {" min minute minutes ", 't', 60},
    {" m metres meters ", 'l', 1},
    {" cm ", 'l', 1e-2},
    {" mm millimetres millimeters ", 'l', 1e-3},
    {" um \u03bcm micron microns micrometres micrometers ", 'l', 1e-6},
    {" rad radians ", 'a', 1},
    {" deg \u00b0 degrees ", 'a', M_PI / 180},
};

static const known_unit *find_unit(const char *name) {
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strstr(units[i].names, word))
            return &units[i];
    return NULL;
}

/* Gives the name in lower case with underscores, released with g_free(), and sets the unit. */
static char *split_name(const char *text, ulm_sheet_column *column) {
    g_autofree char *composed = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_utf8_strdown(composed, -1);
    char *bracket = lower + strcspn(lower, "([");
    *column->unit = 0;
    if (*bracket) {
        bracket[1 + strcspn(bracket + 1, ")]")] = 0;
        g_strlcpy(column->unit, g_strstrip(bracket + 1), sizeof column->unit);
        *bracket = 0;
    }
    GString *name = g_string_new("");
    char *rest = NULL, *word = strtok_r(lower, " \t\n_-./,:", &rest);
    for (char *next = NULL; word; word = next) {
        next = strtok_r(NULL, " \t\n_-./,:", &rest);
        if (!next && !*column->unit && find_unit(word))
            g_strlcpy(column->unit, word, sizeof column->unit);
        else if (!name->len || strcmp(word, "in") != 0)
            g_string_append_printf(name, name->len ? "_%s" : "%s", word);
    }
    return g_string_free(name, false);
}

bool ulm_is_unit(const char *text) {
    ulm_sheet_column column;
    g_autofree char *name = split_name(text, &column);
    return !*name && *column.unit;
}

bool ulm_names_unit(const char *text) {
    ulm_sheet_column column;
    g_free(split_name(text, &column));
    return find_unit(column.unit);
}

ulm_status ulm_sheet_find(const ulm_sheet *sheet, const char *const *names, int place,
                          ulm_sheet_column *column, ulm_error *err) {
    *column = (ulm_sheet_column){.index = -1};
    for (; *names && column->index < 0; names++)
        for (ulm_sheet_column each = {0}; each.index < sheet->header.count; each.index++) {
            const char *text = ulm_sheet_cell(sheet, &sheet->header, each.index);
            g_autofree char *name = split_name(text, &each);
            if (strcmp(name, *names) != 0)
                continue;
            if (column->index >= 0)
                return ulm_refuse(err, "%s: line %d has two columns named %s", sheet->path,
                                  sheet->header.line, *names);
            *column = each;
        }
    const bool by_place = !sheet->header.count || sheet->header_may_be_title;
    if (column->index < 0 && by_place && place >= 0 && place < sheet->n_columns) {
        column->index = place;
        g_free(split_name(ulm_sheet_cell(sheet, &sheet->header, place), column));
    }
    return ULM_OK;
}

ulm_status ulm_sheet_need(const ulm_sheet *sheet, const char *const *names, int place,
                          ulm_sheet_column *column, ulm_error *err) {
    ULM_TRY(ulm_sheet_find(sheet, names, place, column, err));
    if (column->index >= 0)
        return ULM_OK;
    g_autofree char *list = g_strjoinv(" or ", (char **)names);
    return ulm_refuse(err, "%s: line %d: a header must name a column %s", sheet->path,
                      (sheet->header.count ? &sheet->header : sheet->rows)->line, list);
}

ulm_status ulm_sheet_scale(const ulm_sheet *sheet, const ulm_sheet_column *column,
                           const char *wanted, double *scale, ulm_error *err) {
    const known_unit *to = find_unit(wanted), *from = *column->unit ? find_unit(column->unit) : to;
    g_assert(to);
    if (!from || from->kind != to->kind)
        return ulm_refuse(err, "%s: line %d: '%s' is not a unit like %s", sheet->path,
                          sheet->header.line, column->unit, wanted);
    *scale = from->in_si / to->in_si;
    return ULM_OK;
}

/* How a number is written. */
typedef struct {
    bool valid;
    char decimal;  /* its mark, if it has one */
    bool doubtful; /* as in 1,234, the mark may group thousands instead */
} spelling;

static spelling spelling_of(const char *text) {
    const char *start = text + (*text == '+' || *text == '-'), *c = start;
    const size_t lead = strspn(c, DIGITS);
    c += lead;
    char group = 0, decimal = 0;
    int groups = 0;
    if (lead >= 1 && lead <= 3 && *start != '0' && *c && strchr(".,' ", *c))
        for (group = *c; *c == group && strspn(c + 1, DIGITS) == 3; c += 4)
            groups++;
    if (groups == 1 && strchr(".,", group) && *c != '.' && *c != ',') {
        decimal = group;
        if (!*c)
            return (spelling){true, decimal, true};
    } else if ((*c == '.' || *c == ',') && !(groups && *c == group)) {
        decimal = *c;
        const size_t decimals = strspn(++c, DIGITS);
        if (!decimals && (!lead || decimal == ','))
            return (spelling){0};
        c += decimals;
    }
    if (*c == 'e' || *c == 'E') {
        const char *exponent = c + 1 + (c[1] == '+' || c[1] == '-');
        c = g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, DIGITS) : c;
    }
    return (spelling){!*c && (lead || (decimal == '.')), decimal, false};
}

bool ulm_is_number(const char *text) {
    return spelling_of(text).valid;
}

void ulm_note_decimal_marks(ulm_sheet *sheet) {
    for (const ulm_sheet_row *row = sheet->rows; row < sheet->rows + sheet->n_rows; row++)
        for (int column = 0; column < row->count; column++) {
            const spelling s = spelling_of(ulm_sheet_cell(sheet, row, column));
            sheet->decimal_points |= s.valid && !s.doubtful && s.decimal == '.';
            sheet->decimal_commas |= s.valid && !s.doubtful && s.decimal == ',';
        }
}

ulm_status ulm_sheet_number(const ulm_sheet *sheet, const ulm_sheet_row *row, int column,
                            double *number, ulm_error *err) {
    const char *text = ulm_sheet_cell(sheet, row, column);
    const spelling s = spelling_of(text);
    const bool commas = sheet->decimal_commas || sheet->separator == ';';
    if (s.doubtful && (s.decimal == ',' ? !commas || sheet->decimal_points : sheet->decimal_commas))
        return ulm_refuse(err,
                          "%s: line %d: '%s' may have decimals or thousands: write decimals with a "
                          "point throughout, and thousands with no separator",
                          sheet->path, row->line, text);
    g_autofree char *plain = g_strdup(text);
    char *end = plain;
    for (const char *c = text; *c; c++)
        if (*c == s.decimal || !strchr(".,' ", *c))
            *end++ = (char)(*c == ',' ? '.' : *c);
    *end = 0;
    *number = g_ascii_strtod(plain, NULL);
    if (!s.valid || !isfinite(*number))
        return ulm_refuse(err, "%s: line %d: column %d holds '%.40s', not a number like 1.5",
                          sheet->path, row->line, column + 1, text);
    return ULM_OK;
}

ulm_status ulm_sheet_numbers(const ulm_sheet *sheet, const ulm_sheet_column *column,
                             const char *unit, double **numbers, ulm_error *err) {
    double scale = 1;
    *numbers = g_new0(double, sheet->n_rows);
    if (unit)
        ULM_TRY(ulm_sheet_scale(sheet, column, unit, &scale, err));
    const ulm_sheet_row *last = &sheet->rows[sheet->n_rows - 1];
    g_autofree char *first_word =
        split_name(ulm_sheet_cell(sheet, last, 0), &(ulm_sheet_column){0});
    if (g_strv_contains((const char *[]){"total", "sum", "mean", "average", NULL}, first_word))
        return ulm_refuse(err, "%s: line %d is a %s of the others: remove it", sheet->path,
                          last->line, first_word);
    for (size_t i = 0; i < sheet->n_rows; i++) {
        const ulm_sheet_row *row = &sheet->rows[i];
        /* A separator inside a number has moved the cells. A remark at the end is harmless. */
        if (ulm_is_number(ulm_sheet_cell(sheet, row, sheet->n_columns)))
            return ulm_refuse(err, "%s: line %d has %d cells, but the table has %d column%s",
                              sheet->path, row->line, row->count, sheet->n_columns,
                              sheet->n_columns > 1 ? "s" : "");
        ULM_TRY(ulm_sheet_number(sheet, row, column->index, &(*numbers)[i], err));
        (*numbers)[i] *= scale;
    }
    return ULM_OK;
}
