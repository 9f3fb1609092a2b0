#include "base/files.h"

#include <errno.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

static char latest_draft[PATH_MAX];

ulm_status ulm_make_folder(const char *path, ulm_error *err) {
    if (g_mkdir_with_parents(path, 0777) != 0 || g_access(path, W_OK) != 0)
        return ulm_refuse(err, "%s: cannot write to this folder: %s", path, g_strerror(errno));
    return ULM_OK;
}

char *ulm_literal_path(const char *pattern) {
    g_autoptr(GRegex) escape = g_regex_new("\\\\(.)", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(escape, pattern, -1, 0, "\\1", 0, NULL);
}

char *ulm_draft_path(const char *path) {
    char *draft = g_strdup_printf("%s.%08x.partial", path, g_random_int());
    g_strlcpy(latest_draft, strlen(draft) < PATH_MAX ? draft : "", PATH_MAX);
    return draft;
}

void ulm_abandon(void) {
    unlink(latest_draft);
}

void ulm_remove_old_drafts(const char *folder) {
    const gint64 hour_s = 3600;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf facts;
        if (g_pattern_match_simple("*.h5.????????.partial", name) && g_lstat(path, &facts) == 0 &&
            facts.st_mtime < g_get_real_time() / G_USEC_PER_SEC - hour_s)
            g_unlink(path);
    }
}

ulm_status ulm_publish(const char *draft, const char *path, ulm_status status, ulm_error *err) {
    if (status == ULM_OK && g_rename(draft, path) != 0)
        status = ulm_fail(err, "%s: cannot write: %s", path, g_strerror(errno));
    if (status != ULM_OK)
        g_unlink(draft);
    return status;
}

ulm_status ulm_write_text(const char *path, const char *text, ulm_error *err) {
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents(path, text, -1, &failure))
        return ulm_fail(err, "%s", failure->message);
    return ULM_OK;
}

ulm_status ulm_write_file(const char *path, ulm_file_filler *fill, const void *context,
                          ulm_error *err) {
    g_autofree char *draft = ulm_draft_path(path);
    FILE *file = fopen(draft, "wbe");
    if (!file)
        return ulm_fail(err, "%s: cannot write: %s", path, g_strerror(errno));
    ulm_status status = fill(file, context, err);
    const bool failed = ferror(file);
    if ((fclose(file) != 0 || failed) && status == ULM_OK)
        status = ulm_fail(err, "%s: cannot write: %s", path, g_strerror(errno));
    return ulm_publish(draft, path, status, err);
}

void ulm_write_cells(FILE *file, const char *format, const double *numbers, size_t count) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < count; i++) {
        putc_unlocked(',', file);
        if (isfinite(numbers[i]))
            fputs_unlocked(g_ascii_formatd(digits, sizeof digits, format, numbers[i]), file);
    }
}

char *ulm_result_path(const char *file_or_folder) {
    return g_build_filename(
        file_or_folder, g_file_test(file_or_folder, G_FILE_TEST_IS_DIR) ? "result.h5" : NULL, NULL);
}

bool ulm_is_same_file(const char *path, const char *other) {
    GStatBuf a, b;
    return g_stat(path, &a) == 0 && g_stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
