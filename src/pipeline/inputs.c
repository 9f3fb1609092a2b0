#include "pipeline/inputs.h"

#include "pipeline/config.h"

#include "base/files.h"
#include "base/points.h"
#include "parallel/world.h"

#include <glob.h>
#include <sys/stat.h>

/* Runs of digits compare as numbers, with or without leading zeros. Not by the locale, which would
 * make the frames' order depend on who runs the job. */
static int natural_order(const void *left, const void *right) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    while (*a && *b) {
        if (g_ascii_isdigit(*a) && g_ascii_isdigit(*b)) {
            const guint64 m = g_ascii_strtoull(a, (char **)&a, 10),
                          n = g_ascii_strtoull(b, (char **)&b, 10);
            if (m != n)
                return ULM_ORDER(m, n);
        } else if (*a++ != *b++) {
            return ULM_ORDER((guchar)a[-1], (guchar)b[-1]);
        }
    }
    return *a || *b ? ULM_ORDER((guchar)*a, (guchar)*b)
                    : strcmp(*(char *const *)left, *(char *const *)right);
}

static ulm_status expand(const char *pattern, GPtrArray *paths, ulm_error *err) {
    g_autofree char *literal = ulm_literal_path(pattern);
    if (g_file_test(literal, G_FILE_TEST_EXISTS)) { /* even if its name holds brackets */
        g_ptr_array_add(paths, g_steal_pointer(&literal));
        return ULM_OK;
    }
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return ulm_refuse(err, "input.files: no such file: %s", literal);
    qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, natural_order);
    for (size_t i = 0; i < found.gl_pathc; i++)
        g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
    return ULM_OK;
}

static ulm_status expand_all(char **patterns, GPtrArray *paths, ulm_error *err) {
    for (; *patterns; patterns++)
        ULM_TRY(expand(*patterns, paths, err));
    g_ptr_array_sort(paths, natural_order);
    return ULM_OK;
}

ulm_status ulm_find_inputs(MPI_Comm comm, char **patterns, char ***paths, ulm_error *err) {
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    ULM_TRY(ulm_agree(comm, ulm_rank(comm) == 0 ? expand_all(patterns, found, err) : ULM_OK, err));
    size_t count = found->len;
    ulm_broadcast(comm, 0, &count, sizeof count);
    *paths = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        (*paths)[i] = i < found->len ? g_strdup(found->pdata[i]) : NULL;
        ulm_broadcast_text(comm, &(*paths)[i]);
    }
    return ULM_OK;
}

/* A companion that changes must change the whole's identity too. */
static void add_identity(const char *path, ulm_stretch *whole) {
    struct stat facts = {0};
    stat(path, &facts);
    whole->bytes += facts.st_size;
    whole->modified_s = MAX(whole->modified_s, facts.st_mtim.tv_sec);
    whole->modified_ns = (whole->modified_ns + facts.st_mtim.tv_nsec) % 1000000000;
}

void ulm_add_stretches(const ulm_recording *recording, size_t file, GArray *stretches) {
    const ulm_pause *pauses = ULM_ITEMS(recording->pauses, ulm_pause);
    ulm_stretch stretch = {file};
    add_identity(recording->container.path, &stretch);
    for (guint i = 0; i < recording->companions->len; i++)
        add_identity(recording->companions->pdata[i], &stretch);
    for (guint i = 0; i <= recording->pauses->len; i++) {
        stretch.first_in_file = i ? pauses[i - 1].frame : 0;
        stretch.pause_s = i ? pauses[i - 1].seconds : 0;
        stretch.frames = (i < recording->pauses->len ? pauses[i].frame : recording->frames) -
                         stretch.first_in_file;
        g_array_append_val(stretches, stretch);
    }
}

static ulm_status survey(const char *path, size_t file, const ulm_stated *stated,
                         const ulm_recording *first, GArray *stretches, ulm_error *err) {
    g_auto(ulm_recording) other = {0};
    const ulm_recording *recording = file > 0 ? &other : first;
    if (file > 0)
        ULM_TRY(ulm_recording_open(path, stated, &other, err));
    ULM_TRY(ulm_recording_check(recording, err));
    const char *differing = ulm_recording_difference(first, recording);
    if (differing)
        return ulm_refuse(err, "%s: differs from %s in its %s", path, first->container.path,
                          differing);
    ulm_add_stretches(recording, file, stretches);
    return ULM_OK;
}

ulm_status ulm_survey_inputs(MPI_Comm comm, char **paths, const ulm_stated *stated,
                             const ulm_recording *first, GArray *stretches, ulm_error *err) {
    const size_t count = g_strv_length(paths), me = (size_t)ulm_rank(comm),
                 ranks = (size_t)ulm_ranks(comm);
    ulm_status status = ULM_OK;
    for (size_t i = ulm_share(count, me, ranks);
         i < ulm_share(count, me + 1, ranks) && status == ULM_OK; i++)
        status = survey(paths[i], i, stated, first, stretches, err);
    ULM_TRY(ulm_agree(comm, status, err));
    ulm_gather(comm, stretches);
    guint length = stretches->len;
    ulm_broadcast(comm, 0, &length, sizeof length);
    ulm_broadcast(comm, 0, g_array_set_size(stretches, length)->data, length * sizeof(ulm_stretch));
    return ULM_OK;
}

ulm_status ulm_open_unstated(const char *path, ulm_recording *recording, ulm_error *err) {
    ulm_config config = {0};
    ulm_status status = ulm_params_load(&ulm_config_table, NULL, NULL, &config, err);
    if (status == ULM_OK)
        status = ulm_recording_open(path, &config.input, recording, err);
    ulm_params_clear(&ulm_config_table, &config);
    return status;
}
