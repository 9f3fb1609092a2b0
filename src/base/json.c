#include "base/json.h"

#include <math.h>

static json_t *number(double value) {
    if (!isfinite(value))
        return json_null();
    return value == round(value) && fabs(value) < 1e15 ? json_integer(llround(value))
                                                       : json_real(value);
}

void ulm_json_put(json_t *object, const char *name, double value) {
    json_object_set_new(object, name, number(value));
}

void ulm_json_append(json_t *object, const char *name, double value) {
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_array());
    json_array_append_new(json_object_get(object, name), number(value));
}

json_t *ulm_json_group(json_t *object, const char *name) {
    json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}
