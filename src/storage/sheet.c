/* From a file's text to its header and rows. What the cells mean is in sheet_columns.c. */
#include "storage/sheet.h"

#include "base/points.h"
#include "storage/sheet_columns.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

enum { LINES_THAT_VOTE = 1000 };

/* Gives text with \n for line ends, and plain spaces and minus signs. */
static ulm_status read_text(const char *path, char **text, ulm_error *err) {
    GStatBuf file = {0};
    if (g_stat(path, &file) != 0)
        return ulm_refuse(err, "cannot read it: %s", g_strerror(errno));
    if (!S_ISREG(file.st_mode) || file.st_size > ULM_SHEET_MOST_BYTES)
        return ulm_refuse(err, "a table must be a file of at most %d MB",
                          ULM_SHEET_MOST_BYTES >> 20);
    g_autofree char *raw = NULL;
    g_autoptr(GError) error = NULL;
    size_t bytes = 0;
    const char *end = NULL;
    if (!g_file_get_contents(path, &raw, &bytes, &error))
        return ulm_refuse(err, "%s", error->message);
    if (!g_utf8_validate_len(raw, bytes, &end)) {
        int line = 1;
        for (const char *c = raw; c < end; c++)
            line += *c == '\n';
        return ulm_refuse(err, "line %d is not UTF-8 text: save the table as CSV in UTF-8", line);
    }
    GString *plain = g_string_sized_new(bytes);
    for (const char *c = raw; *c; c = g_utf8_next_char(c)) {
        const gunichar letter = g_utf8_get_char(c);
        if (letter == '\r' || letter == '\n')
            g_string_append(plain, letter == '\r' && c[1] == '\n' ? "" : "\n");
        else if (letter > 127 && g_unichar_isspace(letter))
            g_string_append_c(plain, ' ');
        else if (letter != 0xFEFF)
            g_string_append_unichar(plain, letter == 0x2212 ? '-' : letter);
    }
    *text = g_string_free(plain, false);
    return ULM_OK;
}

/* A spreadsheet's failed formula, such as #N/A, must not vanish as a comment. */
static bool is_comment(const char *line) {
    const char *const failures[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"};
    line += strspn(line, " \t");
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++)
        if (g_str_has_prefix(line, failures[i]))
            return false;
    return *line == '#';
}

/* The separator that one line suggests, or 0 for a single word. */
static char vote_of(const char *start, size_t length) {
    g_autofree char *line = g_strstrip(g_strndup(start, length));
    bool quoted = false, tab = false;
    for (char *c = line; *c; c++) {
        quoted ^= *c == '"';
        if (quoted)
            *c = 'q';
        tab |= *c == '\t' && !strchr(",;", c[-1]);
    }
    if (tab || strchr(line, ';'))
        return tab ? '\t' : ';';
    char *gap = line + strcspn(line, " ");
    const bool has_comma = strchr(line, ','), has_words = *gap && gap[strspn(gap, " ")] != ',';
    *gap = 0;
    if (has_words && (!has_comma || ulm_is_number(line)))
        return ' ';
    return has_comma ? ',' : 0;
}

/* The commonest vote among the lines with digits. Later lines win a tie, as titles come first. */
static char choose_separator(const char *text) {
    int votes[128] = {0}, voters = 0, best = 0;
    for (size_t length = 0; *text && voters < LINES_THAT_VOTE; text += length + !!text[length]) {
        length = strcspn(text, "\n");
        if (is_comment(text) || strcspn(text, "0123456789\n") == length)
            continue;
        const int vote = (unsigned char)vote_of(text, length);
        voters++;
        if (vote && ++votes[vote] >= votes[best])
            best = vote;
    }
    return (char)(best ? best : ' ');
}

typedef struct {
    const char *at;
    int line;
} cursor;

static ulm_status read_cell(cursor *c, char separator, GString *cell, ulm_error *err) {
    const char ends[] = {'\n', separator, separator == ' ' ? '\t' : '\n', 0};
    g_string_truncate(cell, 0);
    c->at += strspn(c->at, separator == '\t' ? " " : " \t");
    if (*c->at == '"') {
        const int opened = c->line;
        for (c->at++; *c->at != '"' || *++c->at == '"'; c->at++) {
            if (!*c->at)
                return ulm_refuse(err, "line %d opens a quote that is never closed", opened);
            c->line += *c->at == '\n';
            g_string_append_c(cell, *c->at);
        }
    } else if (separator == ' ' && is_comment(c->at)) {
        c->at += strcspn(c->at, "\n");
    }
    /* Between spaces, a unit in brackets stays with its name. */
    do {
        const size_t gap =
            cell->len && separator == ' ' && strspn(c->at, " ") && strspn(c->at + 1, "([");
        const size_t length = gap + strcspn(c->at + gap, ends);
        g_string_append_len(cell, c->at, (gssize)length);
        c->at += length;
    } while (separator == ' ' && *c->at == ' ' && strspn(c->at + 1, "(["));
    return ULM_OK;
}

/* Stops at the line's end. */
static ulm_status read_row(ulm_sheet *sheet, cursor *c, ulm_sheet_row *row, ulm_error *err) {
    g_autoptr(GString) cell = g_string_new("");
    *row = (ulm_sheet_row){c->line, 0, sheet->cells->len};
    for (int column = 1;; column++, c->at++) {
        ULM_TRY(read_cell(c, sheet->separator, cell, err));
        char *text = g_strstrip(cell->str);
        g_ptr_array_add(sheet->cells, *text ? g_string_chunk_insert(sheet->text, text) : "");
        row->count = *text ? column : row->count;
        if (!*c->at || *c->at == '\n')
            return ULM_OK;
    }
}

static bool has_number(const ulm_sheet *sheet, const ulm_sheet_row *row) {
    for (int column = 0; column < row->count; column++)
        if (ulm_is_number(ulm_sheet_cell(sheet, row, column)))
            return true;
    return false;
}

/* `remark` is the last comment above the numbers, where NumPy writes its header. */
static ulm_status read_rows(ulm_sheet *sheet, const char *text, cursor *remark, ulm_error *err) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_sheet_row);
    for (cursor c = {text, 1}; *c.at; c.at += !!*c.at, c.line++) {
        ulm_sheet_row row = {0};
        if (is_comment(c.at)) {
            if (rows->len == 0)
                *remark = (cursor){strchr(c.at, '#') + 1, c.line};
            c.at += strcspn(c.at, "\n");
        } else {
            ULM_TRY(read_row(sheet, &c, &row, err));
        }
        g_array_append_vals(rows, &row, row.count > 0);
    }
    g_free(sheet->rows);
    sheet->rows = g_array_steal(rows, &sheet->n_rows);
    return ULM_OK;
}

/* The first row with a number, from the middle on or else from the end back. */
static const ulm_sheet_row *typical_row(const ulm_sheet *sheet) {
    for (size_t i = 0; i < sheet->n_rows; i++) {
        const size_t half = sheet->n_rows / 2;
        const size_t index = half + i < sheet->n_rows ? half + i : sheet->n_rows - 1 - i;
        if (has_number(sheet, &sheet->rows[index]))
            return &sheet->rows[index];
    }
    return NULL;
}

static bool has_digit(const char *text) {
    while (*text && !g_unichar_isdigit(g_utf8_get_char(text)))
        text = g_utf8_next_char(text);
    return *text;
}

/* Generous, so that a mistyped first row is refused later and not taken for a header. */
static bool is_data(const ulm_sheet *sheet, const ulm_sheet_row *row, const ulm_sheet_row *like) {
    const char *const gaps[] = {"nan", "inf", "-inf", "na", "n/a", "null", "none", "-", "?", NULL};
    int column = 0;
    while (!ulm_is_number(ulm_sheet_cell(sheet, like, column)))
        column++;
    const char *cell = ulm_sheet_cell(sheet, row, column);
    g_autofree char *lower = g_ascii_strdown(cell, -1);
    if (ulm_is_number(cell) || *cell == '#' || g_strv_contains(gaps, lower))
        return true;
    if (row->count == like->count &&
        (g_ascii_isdigit(cell[strspn(cell, "+-.,")]) || has_number(sheet, row)))
        return true;
    const bool under_header = row > sheet->rows && row[-1].count == like->count &&
                              !has_digit(ulm_sheet_cell(sheet, row - 1, column));
    return under_header && (has_digit(cell) || has_number(sheet, row));
}

/* Adds to each name the unit that stands under it, if `units` holds nothing else. */
static bool join_units(ulm_sheet *sheet, const ulm_sheet_row *names, const ulm_sheet_row *units) {
    bool only_units = names->count >= units->count;
    for (int k = 0; k < units->count; k++)
        only_units &=
            ulm_is_unit(ulm_sheet_cell(sheet, units, k)) || !*ulm_sheet_cell(sheet, units, k);
    for (int k = 0; only_units && k < units->count; k++) {
        g_autofree char *name =
            g_strjoin(" ", ulm_sheet_cell(sheet, names, k), ulm_sheet_cell(sheet, units, k), NULL);
        sheet->cells->pdata[names->first + (size_t)k] = g_string_chunk_insert(sheet->text, name);
    }
    return only_units;
}

static void join_words(ulm_sheet *sheet, ulm_sheet_row *row) {
    g_autoptr(GString) words = g_string_new("");
    for (int k = 0; k < row->count; k++)
        g_string_append_printf(words, k ? " %s" : "%s", ulm_sheet_cell(sheet, row, k));
    sheet->cells->pdata[row->first] = g_string_chunk_insert(sheet->text, words->str);
    row->count = MIN(row->count, 1);
}

/* Takes the header off the rows, and drops the titles above it. */
static ulm_status find_header(ulm_sheet *sheet, cursor remark, ulm_error *err) {
    const ulm_sheet_row *typical = typical_row(sheet);
    if (!typical)
        return ulm_refuse(err, "it holds no row with a number like 1.5");
    const int width = typical->count;
    size_t first = 0;
    while (!is_data(sheet, &sheet->rows[first], typical))
        first++;
    ulm_sheet_row header = {0};
    if (first > 0) {
        const ulm_sheet_row *last = &sheet->rows[first - 1];
        header = first > 1 && join_units(sheet, last - 1, last) ? last[-1] : *last;
    } else if (remark.at) {
        g_autofree char *line = g_strndup(remark.at, strcspn(remark.at, "\n"));
        if (read_row(sheet, &(cursor){line, remark.line}, &header, err) != ULM_OK)
            header.count = 0;
    }
    sheet->n_rows -= first;
    memmove(sheet->rows, sheet->rows + first, sheet->n_rows * sizeof *sheet->rows);

    if (header.count > 1 && width == 1 && sheet->separator == ' ')
        join_words(sheet, &header);
    sheet->header_may_be_title = first == 0 || sheet->separator == ' ' || header.count == 1;
    const bool fits = !sheet->header_may_be_title || header.count == width;
    for (int k = 0; !fits && first > 0 && k < header.count; k++)
        if (ulm_names_unit(ulm_sheet_cell(sheet, &header, k)))
            return ulm_refuse(err, "line %d gives a unit, but not one name for each of %d columns",
                              header.line, width);
    sheet->header = fits ? header : (ulm_sheet_row){0};
    sheet->n_columns = sheet->header.count ? sheet->header.count : width;
    return ULM_OK;
}

/* Whether lines such as `0,5` are one column with decimal commas. */
static ulm_status is_one_column(const char *path, const char *text, bool *one, ulm_error *err) {
    g_auto(ulm_sheet) whole = {g_strdup(path), '\n', .cells = g_ptr_array_new(),
                               .text = g_string_chunk_new(4096)};
    cursor remark = {0};
    *one = read_rows(&whole, text, &remark, err) == ULM_OK &&
           find_header(&whole, remark, err) == ULM_OK;
    const char *name = *one ? ulm_sheet_cell(&whole, &whole.header, 0) : "";
    const bool named = *name && (!remark.at || whole.header.line != remark.line);
    size_t commas = 0;
    for (size_t i = 0; *one && i < whole.n_rows; i++)
        commas += strchr(ulm_sheet_cell(&whole, &whole.rows[i], 0), ',') != NULL;
    *one = *one && !strchr(name, ',');
    if (*one && !named && !ulm_names_unit(name) && commas == whole.n_rows)
        return ulm_refuse(err, "line %d: '%.40s' may be one number or two: add a header above it",
                          whole.rows[0].line, ulm_sheet_cell(&whole, &whole.rows[0], 0));
    return ULM_OK;
}

static ulm_status read_sheet(ulm_sheet *sheet, int least_columns, ulm_error *err) {
    g_autofree char *text = NULL;
    ULM_TRY(read_text(sheet->path, &text, err));
    sheet->separator = choose_separator(text);
    bool one_column = false;
    if (sheet->separator == ',' && least_columns <= 1)
        ULM_TRY(is_one_column(sheet->path, text, &one_column, err));
    if (one_column)
        sheet->separator = ' ';
    cursor remark = {0};
    ULM_TRY(read_rows(sheet, text, &remark, err));
    ULM_TRY(find_header(sheet, remark, err));
    if (sheet->n_columns < least_columns)
        return ulm_refuse(err, "line %d has %d of the %d columns that are needed",
                          (sheet->header.count ? &sheet->header : sheet->rows)->line,
                          sheet->n_columns, least_columns);
    ulm_note_decimal_marks(sheet);
    return ULM_OK;
}

ulm_status ulm_sheet_read(const char *path, int least_columns, ulm_sheet *sheet, ulm_error *err) {
    *sheet =
        (ulm_sheet){g_strdup(path), .cells = g_ptr_array_new(), .text = g_string_chunk_new(4096)};
    return ulm_error_at(read_sheet(sheet, least_columns, err), path, err);
}

void ulm_sheet_clear(ulm_sheet *sheet) {
    g_free(sheet->path);
    g_free(sheet->rows);
    g_clear_pointer(&sheet->cells, g_ptr_array_unref);
    g_clear_pointer(&sheet->text, g_string_chunk_free);
    *sheet = (ulm_sheet){0};
}

void ulm_append_cell(GString *csv, const char *text) {
    /* Spreadsheets run a formula even in quotes, but not after an apostrophe. */
    const bool formula = strspn(text + strspn(text, " \t\r\n"), "=+-@") > 0;
    const bool quoted = formula || *text == '#' || text[strcspn(text, ",;\"\t\r\n")];
    g_string_append(csv, formula ? "\"'" : quoted ? "\"" : "");
    for (const char *c = text; *c; c++)
        g_string_append_len(csv, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    g_string_append(csv, quoted ? "\"" : "");
}
