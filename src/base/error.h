/* Failures are returned with a message; printing and exiting are left to the caller. */
#pragma once
#include <vasculum/vasculum.h>

void ulm_error_set(ulm_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/** Puts "`place`: " before the message of a failed `status`, and returns that status. */
ulm_status ulm_error_at(ulm_status status, const char *place, ulm_error *err);

/* Macros, so that static analysis sees which status comes back. */
#define ulm_refuse(err, ...) (ulm_error_set(err, __VA_ARGS__), ULM_EINPUT)
#define ulm_fail(err, ...) (ulm_error_set(err, __VA_ARGS__), ULM_EFAILED)

/** Returns early on failure. Whatever is held then must be released by a cleanup attribute. */
#define ULM_TRY(call)                                                                              \
    do {                                                                                           \
        const ulm_status tried_ = (call);                                                          \
        if (tried_ != ULM_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)
