/* Figures in JSON, which has no NaN: what cannot be had is null. */
#pragma once
#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

void ulm_json_put(json_t *object, const char *name, double value);

/** Adds to the array `name`, which it makes if need be. */
void ulm_json_append(json_t *object, const char *name, double value);

/** The member `name`, made as an empty object; the parent owns it. */
json_t *ulm_json_group(json_t *object, const char *name);
