/* From one YAML node to one parameter's field. */
#pragma once
#include "settings/table.h"

#include <yaml.h>

/** Relative paths are taken from `folder`. The message names the key, but not the file. */
ulm_status ulm_param_assign(const ulm_param *param, yaml_document_t *document,
                            const yaml_node_t *node, const char *folder, void *values,
                            ulm_error *err);

static inline const char *ulm_yaml_text(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}
