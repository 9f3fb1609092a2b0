#include "base/scratch.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct ulm_scratch {
    char *start;
    size_t bytes, taken;
    GThread *trimmer;
    int closing;
};

ulm_status ulm_scratch_file(const char *folder, int *descriptor, ulm_error *err) {
    g_autofree char *path = g_build_filename(folder, "scratch.XXXXXX.partial", NULL);
    *descriptor = g_mkstemp(path);
    if (*descriptor < 0)
        return ulm_fail(err, "%s: cannot write scratch data: %s", folder, g_strerror(errno));
    unlink(path);
    return ULM_OK;
}

/* The kernel would keep mapped pages as long as it could, and batch systems count them against the
 * job. Unmapped, they stay in its cache while there is room, so nothing is lost or read again. */
static void *trim(void *context) {
    ulm_scratch *s = context;
    const gulong microseconds = 5000;
    double baseline = ulm_resident_file_bytes();
    for (; !g_atomic_int_get(&s->closing); g_usleep(microseconds))
        if (ulm_resident_file_bytes() > baseline + ULM_SCRATCH_RESIDENT_BYTES / 2) {
            madvise(s->start, s->bytes, MADV_DONTNEED);
            baseline = fmin(ulm_resident_file_bytes(), baseline + 1e6); /* libraries grow slowly */
        }
    return NULL;
}

ulm_status ulm_scratch_open(const char *folder, size_t bytes, ulm_scratch **scratch,
                            ulm_error *err) {
    int descriptor = -1;
    ULM_TRY(ulm_scratch_file(folder, &descriptor, err));
    /* A disk that filled up later would show as a crash. */
    int failure = posix_fallocate(descriptor, 0, (off_t)bytes);
    char *start =
        failure ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    failure = failure ? failure : errno;
    close(descriptor);
    if (start == MAP_FAILED)
        return ulm_fail(err, "%s: cannot write %.3g GB of scratch data (parallel.scratch): %s",
                        folder, (double)bytes / 1e9, g_strerror(failure));
    *scratch = g_memdup2(&(ulm_scratch){start, bytes}, sizeof **scratch);
    (*scratch)->trimmer = g_thread_new("scratch", trim, *scratch);
    return ULM_OK;
}

void ulm_scratch_free(ulm_scratch *s) {
    g_atomic_int_set(&s->closing, true);
    g_thread_join(s->trimmer);
    munmap(s->start, s->bytes);
    g_free(s);
}

void *ulm_scratch_take(ulm_scratch *s, size_t bytes) {
    char *taken = s->start + s->taken;
    s->taken += (bytes / ULM_SCRATCH_PAGE + 1) * ULM_SCRATCH_PAGE;
    g_assert(s->taken <= s->bytes);
    return taken;
}

double ulm_free_disk_bytes(const char *folder) {
    struct statvfs disk = {0};
    g_autofree char *path = g_canonicalize_filename(folder, NULL);
    for (char *slash = NULL;
         statvfs(*path ? path : "/", &disk) != 0 && (slash = strrchr(path, '/'));)
        *slash = 0;
    return (double)disk.f_bavail * (double)disk.f_frsize;
}
