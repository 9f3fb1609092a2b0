#include "base/error.h"

#include <glib.h>
#include <stdarg.h>

void ulm_error_set(ulm_error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(err->text, sizeof err->text, format, arguments);
    va_end(arguments);
}

ulm_status ulm_error_at(ulm_status status, const char *place, ulm_error *err) {
    if (status != ULM_OK) {
        const ulm_error cause = *err;
        ulm_error_set(err, "%s: %s", place, cause.text);
    }
    return status;
}
