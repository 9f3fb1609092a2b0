/* Finds the script of a data file that holds only its samples. */
#include "readers/vantage_setup.h"

#include "base/files.h"

#include <sys/stat.h>

bool ulm_has_vantage_script(const ulm_container *file) {
    return ulm_is_matlab(file) && ulm_container_has(file, "Trans") &&
           ulm_container_has(file, "Receive");
}

static char *without_digits(const char *name) {
    g_auto(GStrv) parts = g_strsplit_set(name, "0123456789", 0);
    return g_strjoinv("", parts);
}

static ulm_status find_beside(const char *path, char **found, ulm_error *err) {
    g_autofree char *folder = g_path_get_dirname(path), *own = g_path_get_basename(path);
    g_autofree char *series = without_digits(own);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *its_series = without_digits(name),
                        *other = g_build_filename(folder, name, NULL);
        g_auto(ulm_container) file = {0};
        ulm_error ignored;
        /* Opening every other data file for each would take quadratic time. */
        if (g_str_equal(series, its_series) ||
            ulm_container_open(other, &file, &ignored) != ULM_OK || !ulm_has_vantage_script(&file))
            continue;
        if (*found)
            return ulm_refuse(err, "input.setup is needed: both %s and %s lie beside it", *found,
                              other);
        *found = g_steal_pointer(&other);
    }
    return *found
               ? ULM_OK
               : ulm_refuse(err, "input.setup is needed: no workspace with Trans and Receive lies "
                                 "beside it");
}

/* A script can take seconds to read, and hundreds of files share it: the last one is kept. */
static ulm_status open_kept(const char *path, ulm_container **setup, ulm_error *err) {
    static ulm_container kept;
    static struct stat then;
    struct stat now = {0};
    *setup = &kept;
    if (stat(path, &now) == 0 && g_strcmp0(kept.path, path) == 0 && now.st_size == then.st_size &&
        now.st_mtim.tv_sec == then.st_mtim.tv_sec && now.st_mtim.tv_nsec == then.st_mtim.tv_nsec)
        return ULM_OK;
    then = (struct stat){0};
    ulm_container_clear(&kept);
    ULM_TRY(ulm_container_open(path, &kept, err));
    then = now;
    return ULM_OK;
}

ulm_status ulm_vantage_setup(ulm_recording *recording, const ulm_stated *stated,
                             ulm_container **setup, ulm_vantage *script, ulm_error *err) {
    *setup = &recording->container;
    if (stated->setup || !ulm_has_vantage_script(*setup)) {
        g_autofree char *path = stated->setup ? ulm_literal_path(stated->setup[0]) : NULL;
        if (!path)
            ULM_TRY(find_beside(recording->container.path, &path, err));
        ULM_TRY(open_kept(path, setup, err));
        g_ptr_array_add(recording->companions, g_steal_pointer(&path));
    }
    const struct {
        const char *name;
        ulm_mat **value;
        bool needed;
    } parts[] = {{"Trans", &script->trans, true},
                 {"TX", &script->tx, true},
                 {"Receive", &script->receive, true},
                 {"Event", &script->event, true},
                 {"Resource", &script->resource, false},
                 {"TW", &script->tw, false},
                 {"SeqControl", &script->seq_control, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!(*parts[i].value = ulm_container_variable(*setup, parts[i].name)) && parts[i].needed)
            return ulm_refuse(err, "%s is missing from %s, or cannot be read", parts[i].name,
                              (*setup)->path);
        if (ulm_mat_count(*parts[i].value) > ULM_MOST_EVENTS)
            return ulm_refuse(err, "%s in %s has %zu entries, which is past the limit",
                              parts[i].name, (*setup)->path, ulm_mat_count(*parts[i].value));
    }
    return ULM_OK;
}
