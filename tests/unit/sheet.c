#include "storage/sheet.h"
#include "support/testing.h"

#include <string.h>

/* The times in a file with this text, in seconds; NULL if it is refused. */
static double *times_in(const char *text, int columns, size_t *count, ulm_error *err) {
    g_autofree char *path = scratch_file(text, strlen(text));
    g_auto(ulm_sheet) sheet = {0};
    g_autofree double *times = NULL;
    ulm_sheet_column column;
    const bool refused =
        ulm_sheet_read(path, columns, &sheet, err) ||
        ulm_sheet_need(&sheet, (const char *[]){"time", "trigger_time", NULL}, 0, &column, err) ||
        ulm_sheet_numbers(&sheet, &column, "s", &times, err);
    cr_expect(!refused || strstr(err->text, path), "%s", err->text);
    remove(path);
    *count = sheet.n_rows;
    return refused ? NULL : g_steal_pointer(&times);
}

Test(sheet, reads_a_table_however_it_was_saved) {
    const char *const files[] = {
        "0.5\n1.25\n2",
        "0,5\n1,25\n2\n",
        "time\n0,5\n1,25\n2,0\n",
        "time_ms,on\n500,1\n1250,0\n2000,1\n",
        "\xEF\xBB\xBFOn;Time (s);;\r\n1;0,5;;\r\n0;1,250;;\r\n;;;\r\n1;2;;\r\n",
        "Mouse 3, left side\n\nnote\tTIME [ms]\n\"a, \"\"b\"\"\nc\"\t500\n\t1250\nd\t2e3\n",
        "Trigger time (ms)\r500\r1250\r2000\r",
        "# made by hand\n# on time_ms\n1 500\n0   1250 # late\n 1\t2000 \n",
        "on  time (min)\n1 0,00833333333333\n0 0,0208333333333\n1 0,0333333333333\n",
        "on,time\n,\xC2\xB5s\n1,\"500,000.0\"\n0,\"1,250,000\"\n1, 2000000\n",
        "sep=;\ntime in ms;on\n500;1\n1.250,0;0\n+2000;1\n",
        "\"time\",\"on\"\n\"0,5\",\"1\"\n\"1,25\",\"0\"\n\"2\",\"1\"\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        ulm_error err = {0};
        size_t count = 0;
        g_autofree double *times = times_in(files[i], 1, &count, &err);
        cr_assert(times && count == 3, "file %zu has %zu rows: %s", i, count, err.text);
        ULM_EACH_AXIS (k)
            expect_near(times[k], ((double[]){0.5, 1.25, 2})[k], 1e-9);
    }
}

Test(sheet, names_the_line_and_the_cause_of_a_doubt) {
    const char *const cases[][2] = {
        {"0,5\n1,25\n", "line 1: '0,5' may be one number or two"},
        {"time\tv\n1,250\t3\n", "line 2: '1,250' may have decimals or thousands"},
        {"time;v\n0,5;1\n1.250;3\n", "line 3: '1.250' may have decimals or thousands"},
        {"time,v\n0,5,1\n1,25,0\n", "line 2 has 3 cells"},
        {"0.5s\n1\n2\n", "line 1: column 1 holds '0.5s'"},
        {"time\n1\n#N/A\n2\n", "line 3: column 1 holds '#N/A'"},
        {"time,v\n1,2\n,3\n4,5\n", "line 3: column 1 holds ''"},
        {"time\nNaN\n1\n2\n", "line 2"},
        {"time\nabout 3\n4\n5\n", "line 2"},
        {"name,time\na,1\nTotal,1\n", "line 3 is a total"},
        {"time\n1\n1e999\n", "line 3"},
        {"time (mm)\n1\n", "'mm' is not a unit like s"},
        {"time,Time\n1,2\n", "two columns named time"},
        {"a,b\n1.0,2\n", "line 1: a header must name a column time"},
        {"time of onset (ms) level\n1 2\n", "line 1 gives a unit"},
        {"time,v\n1,\"2\n3,4\n", "line 2 opens a quote"},
        {"time\n1\n\xB5\n", "line 3 is not UTF-8"},
        {"time\n", "no row with a number"},
        {"", "no row with a number"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ulm_error err = {0};
        g_autofree double *times = times_in(cases[i][0], 1, &(size_t){0}, &err);
        cr_expect(!times && strstr(err.text, cases[i][1]), "case %zu: %s", i, err.text);
    }
}

Test(sheet, splits_at_a_comma_where_two_columns_are_needed) {
    ulm_error err = {0};
    g_autofree double *times = times_in("0,1\n10,0\n", 2, &(size_t){0}, &err);
    cr_assert(times, "%s", err.text);
    expect_near(times[1], 10, 0);
}

Test(sheet, reads_or_refuses_any_jumble) {
    const char *const pieces[] = {"1", "0,5",  "2.5", ",", ";", "\t", " ", "\n", "\n",      "\"",
                                  "#", "time", "(",   ")", "s", "-",  "e", "\r", "\xC2\xA0"};
    ulm_random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        g_autoptr(GString) text = g_string_new("");
        for (size_t i = random_below(&random, 20); i > 0; i--)
            g_string_append(text, pieces[random_below(&random, G_N_ELEMENTS(pieces))]);
        size_t count = 0;
        g_autofree double *times = times_in(text->str, 1, &count, &(ulm_error){0});
        cr_assert(!times || (count > 0 && isfinite(times[count - 1])));
    }
}

Test(sheet, writes_cells_that_stay_text) {
    const char *const cases[][2] = {{"cortex", "cortex"},
                                    {"a,b", "\"a,b\""},
                                    {"say \"x\"", "\"say \"\"x\"\"\""},
                                    {"=1+1", "\"'=1+1\""},
                                    {" @SUM(A1)", "\"' @SUM(A1)\""},
                                    {"-x", "\"'-x\""},
                                    {"a\nb", "\"a\nb\""},
                                    {"", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) csv = g_string_new("");
        ulm_append_cell(csv, cases[i][0]);
        cr_expect_str_eq(csv->str, cases[i][1]);
    }
}
