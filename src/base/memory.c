#include "base/memory.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *ulm_buffer(size_t count, size_t size) {
    size_t bytes = 0;
    void *buffer = NULL;
    const bool fits = g_size_checked_mul(&bytes, MAX(count, 1), size);
    const bool huge = bytes >= HUGE_PAGE;
    if (!fits || posix_memalign(&buffer, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        g_error("out of memory for %zu items of %zu bytes", count, size);
#ifdef MADV_HUGEPAGE
    if (huge) /* strided passes over an ensemble are otherwise bound by TLB misses */
        madvise(buffer, bytes, MADV_HUGEPAGE);
#endif
    return memset(buffer, 0, bytes);
}

/* The number that follows `label` in a file, or infinity. */
static double number_in(const char *path, const char *label) {
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    char *end = NULL;
    const double number = at ? g_ascii_strtod(at + strlen(label), &end) : 0;
    return at && end > at + strlen(label) ? number : INFINITY;
}

/* Lines read "0::/path" in version 2, and "4:memory:/path" in version 1. */
double ulm_cgroup_bytes(const char *groups, const char *root) {
    g_auto(GStrv) lines = g_strsplit(groups, "\n", 0);
    double least = INFINITY;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3 || (*fields[1] && !strstr(fields[1], "memory")))
            continue;
        for (char *slash = strchr(fields[2], 0); slash; slash = strrchr(fields[2], '/')) {
            *slash = 0;
            g_autofree char *path =
                g_build_filename(root, fields[1], fields[2],
                                 *fields[1] ? "memory.limit_in_bytes" : "memory.max", NULL);
            least = fmin(least, number_in(path, ""));
        }
    }
    return least;
}

double ulm_machine_bytes(void) {
    g_autofree char *groups = NULL;
    g_file_get_contents("/proc/self/cgroup", &groups, NULL, NULL);
    return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                ulm_cgroup_bytes(groups ? groups : "", "/sys/fs/cgroup"));
}

double ulm_peak_bytes(void) {
    return 1024 * number_in("/proc/self/status", "VmHWM:");
}

double ulm_resident_file_bytes(void) {
    return 1024 * number_in("/proc/self/status", "RssFile:");
}
