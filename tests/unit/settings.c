#include "pipeline/config.h"
#include "support/testing.h"

#include <glib/gstdio.h>

static void clear_config(ulm_config *config) {
    ulm_params_clear(&ulm_config_table, config);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_config, clear_config)

static ulm_status load_text(const ulm_param_table *table, const char *yaml,
                            const char *const *overrides, void *values, ulm_error *err) {
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("settings-XXXXXX.yaml", &path, NULL), NULL);
    cr_assert(g_file_set_contents_full(path, yaml, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    const ulm_status status = ulm_params_load(table, path, overrides, values, err);
    g_unlink(path);
    return status;
}

Test(settings, converts_units_and_applies_overrides_last) {
    g_auto(ulm_config) config = {0};
    ulm_error err = {{0}};
    const char *yaml =
        "input: {files: a.uff, frame_rate_hz: 500}\n"
        "grid: {x_mm: [-3, 3], step_mm: 0.1}\nclutter:\n  rank: 4\nmap.step_um: 20\n";
    const char *const overrides[] = {"clutter.rank=auto", "track={max_gap: 2}", NULL};
    cr_assert_eq(load_text(&ulm_config_table, yaml, overrides, &config, &err), ULM_OK, "%s",
                 err.text);
    g_autofree char *beside_the_file = g_build_filename(g_get_tmp_dir(), "a.uff", NULL);
    cr_expect_str_eq(config.files[0], beside_the_file);
    expect_near(config.grid.span_m[ULM_X][0], -3e-3, 1e-15);
    expect_near(config.grid.step_m[ULM_Z], 1e-4, 1e-15);
    expect_near(config.map_step_m, 2e-5, 1e-15);
    cr_expect(isnan(config.grid.span_m[ULM_Y][0]));
    cr_expect(config.clutter.rank == ULM_AUTO && config.track.max_gap == 2);
}

Test(settings, refusals_name_the_key_and_the_cause) {
    const char *const cases[][2] = {
        {"beamform: {f_numbr: 1}",
         ":2: unknown key 'beamform.f_numbr'; did you mean beamform.f_number?"},
        {"gird: {step_mm: 1}", "did you mean grid?"},
        {"track: {rank: 3}", "did you mean clutter.rank?"},
        {"beamform:\n  f_number: 7,8", ":3: beamform.f_number is '7,8', which is not a number"},
        {"beamform: {f_number: 7,8}", "beamform.f_number has ',8' after its number"},
        {"grid: {x_mm: [0,5, 3]}", "grid.x_mm takes 2 numbers, not 3"},
        {"grid: {x_mm: [3, -3]}", "grid.x_mm runs backwards"},
        {"grid: {step_mm: 0}", "grid.step_mm is 0: it must lie between"},
        {"grid: {step_mm: 0.1mm}", "not a number"},
        {"grid: {step_mm: .nan}", "not a number"},
        {"grid: {step_mm: 1e999}", "must lie between"},
        {"grid: 3", "grid must hold lines"},
        {"clutter: {rank: 2.5}", "clutter.rank is 2.5: it must be a whole number"},
        {"clutter: {rank: 2}\nclutter.rank: 3", "clutter.rank is given twice"},
        {"clutter: {rank: }", "clutter.rank has no value"},
        {"track: {max_gap: auto}", "track.max_gap is 'auto', which is not a number"},
        {"localize: {method: best}", "localize.method is 'best': choose among auto, fit"},
        {"input.continuous: maybe", "must be true or false"},
        {"grid: {x_mm: [1, 2}", "not valid YAML"},
        {"---\ngrid: {}", "a second YAML document"},
        {"# \xb5m", "not UTF-8"},
        {"'': &loop {'': *loop}", "a key must be a plain word"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(ulm_config) config = {0};
        g_autofree char *yaml = g_strconcat("input: {files: a.uff}\n", cases[i][0], NULL);
        ulm_error err = {{0}};
        cr_expect_eq(load_text(&ulm_config_table, yaml, NULL, &config, &err), ULM_EINPUT, "%s",
                     cases[i][0]);
        cr_expect(strstr(err.text, cases[i][1]), "'%s' lacks '%s'", err.text, cases[i][1]);
    }
}

static void append_random_numbers(GString *yaml, const ulm_param *p, ulm_random *random) {
    const int count = MAX(p->count, 1);
    g_string_append(yaml, count > 1 ? "[" : "");
    for (int i = 0; i < count; i++) { /* rising, as spans must */
        const double share = (i + ulm_uniform(random, 0.01, 0.99)) / count;
        const double value = p->min + share * (p->max - p->min);
        g_string_append_printf(yaml, "%s%.12g", i ? ", " : "",
                               p->type == ULM_INTEGER ? round(value) : value);
    }
    g_string_append(yaml, count > 1 ? "]" : "");
}

static void append_random_value(GString *yaml, const ulm_param *p, ulm_random *random) {
    if (g_strcmp0(p->preset, "auto") == 0 && random_below(random, 4) == 0) {
        g_string_append(yaml, "auto");
    } else if (p->type == ULM_FLAG) {
        g_string_append(yaml, random_below(random, 2) ? "true" : "false");
    } else if (p->type == ULM_CHOICE) {
        g_string_append(yaml, p->choices[random_below(random, g_strv_length((char **)p->choices))]);
    } else if (p->one_file) {
        g_string_append(yaml, "['/it''s [a].h5']");
    } else if (p->type == ULM_PATHS || p->type == ULM_WORDS) {
        g_string_append(yaml, "['/it''s #1: [a], {b}.uff', '/\xc2\xb5/IQ*.uff']");
    } else {
        g_string_append(yaml, p->type == ULM_ROWS ? "[" : "");
        append_random_numbers(yaml, p, random);
        g_string_append(yaml, p->type == ULM_ROWS ? "]" : "");
    }
}

Test(settings, any_values_print_as_they_were_read) {
    ulm_random random = {1};
    for (int trial = 0; trial < 60; trial++) {
        const ulm_param_table *table = trial % 2 ? &ulm_config_table : &ulm_scene_table;
        g_autoptr(GString) yaml = g_string_new("");
        for (const ulm_param *p = table->params; p < table->params + table->n_params; p++) {
            g_string_append_printf(yaml, "%s: ", p->key);
            append_random_value(yaml, p, &random);
            g_string_append_c(yaml, '\n');
        }
        g_autofree void *values = g_malloc0(table->size);
        ulm_error err = {{0}};
        cr_assert_eq(load_text(table, yaml->str, NULL, values, &err), ULM_OK, "%s", err.text);
        g_autofree char *printed = ulm_params_text(table, values, NULL);
        cr_expect(g_str_equal(printed, yaml->str), "read\n%s\nprinted\n%s", yaml->str, printed);
        ulm_params_clear(table, values);
    }
}
