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

double ulm_machine_bytes(void) {
    double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                  "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *text = NULL;
        if (g_file_get_contents(limits[i], &text, NULL, NULL) && g_ascii_isdigit(text[0]))
            bytes = fmin(bytes, g_ascii_strtod(text, NULL));
    }
    return bytes;
}
