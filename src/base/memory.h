/* Large buffers. Their sizes are checked against the memory limit before a job starts, so, as
 * with GLib's allocators, running out is fatal. */
#pragma once
#include <glib.h>

/** Zeroed, aligned for any vector, and released with g_free(). */
void *ulm_buffer(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
#define ULM_BUFFER(type, count) ((type *)ulm_buffer(count, sizeof(type)))

/** The memory of this machine, or the least limit of our control group and those above it. */
double ulm_machine_bytes(void);

/** That limit, for a /proc/self/cgroup that reads `groups` and a /sys/fs/cgroup at `root`. */
double ulm_cgroup_bytes(const char *groups, const char *root);

/** The most that this process has had resident; and what it has now of mapped files. */
double ulm_peak_bytes(void);
double ulm_resident_file_bytes(void);
