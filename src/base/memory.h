/* Large buffers. Their sizes are checked against the memory limit before a job starts, so, as
 * with GLib's allocators, running out is fatal. */
#pragma once
#include <glib.h>

/** Zeroed, aligned for any vector, and released with g_free(). */
void *ulm_buffer(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
#define ULM_BUFFER(type, count) ((type *)ulm_buffer(count, sizeof(type)))

/** The memory of this machine, or of our control group if that is less. */
double ulm_machine_bytes(void);
