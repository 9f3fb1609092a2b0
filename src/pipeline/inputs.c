#include "pipeline/inputs.h"

#include "base/points.h"
#include "parallel/world.h"

#include <errno.h>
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
    g_autoptr(GRegex) escape = g_regex_new("\\\\(.)", G_REGEX_RAW, 0, NULL);
    g_autofree char *literal = g_regex_replace(escape, pattern, -1, 0, "\\1", 0, NULL);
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

static bool alike(double a, double b) {
    return isnan(a) ? isnan(b) : fabs(a - b) <= 1e-6 * fabs(a);
}

static const char *difference(const ulm_recording *a, const ulm_recording *b) {
    if (a->has_channels != b->has_channels)
        return "kind of data";
    if (!alike(a->frame_rate_hz, b->frame_rate_hz) || !alike(a->wavelength_m, b->wavelength_m))
        return "frame rate or wavelength";
    if (a->has_channels)
        return ulm_acquisition_difference(&a->acquisition, &b->acquisition);
    ULM_EACH_AXIS (k)
        if (a->grid.size[k] != b->grid.size[k] || !alike(a->grid.step_m[k], b->grid.step_m[k]) ||
            fabs(a->grid.origin_m[k] - b->grid.origin_m[k]) > 1e-3 * a->grid.step_m[k])
            return "grid";
    return NULL;
}

static ulm_status survey(const char *path, size_t file, const ulm_recording *first,
                         GArray *stretches, ulm_error *err) {
    g_auto(ulm_recording) recording = {0};
    ULM_TRY(ulm_recording_open(path, &recording, err));
    const char *differing = difference(first, &recording);
    if (differing)
        return ulm_refuse(err, "%s: differs from %s in its %s", path, first->path, differing);
    struct stat facts;
    if (stat(path, &facts) != 0)
        return ulm_refuse(err, "%s: %s", path, g_strerror(errno));
    for (size_t i = 0, start = 0; i <= recording.pauses->len; i++) {
        const size_t end = i < recording.pauses->len ? g_array_index(recording.pauses, size_t, i)
                                                     : recording.frames;
        const ulm_stretch stretch = {
            file, start, end - start, facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
        g_array_append_val(stretches, stretch);
        start = end;
    }
    return ULM_OK;
}

ulm_status ulm_survey_inputs(MPI_Comm comm, char **paths, const ulm_recording *first,
                             GArray *stretches, ulm_error *err) {
    const size_t count = g_strv_length(paths), me = (size_t)ulm_rank(comm),
                 ranks = (size_t)ulm_ranks(comm);
    ulm_status status = ULM_OK;
    for (size_t i = ulm_share(count, me, ranks);
         i < ulm_share(count, me + 1, ranks) && status == ULM_OK; i++)
        status = survey(paths[i], i, first, stretches, err);
    ULM_TRY(ulm_agree(comm, status, err));
    ulm_gather(comm, stretches);
    guint length = stretches->len;
    ulm_broadcast(comm, 0, &length, sizeof length);
    ulm_broadcast(comm, 0, g_array_set_size(stretches, length)->data, length * sizeof(ulm_stretch));
    return ULM_OK;
}
