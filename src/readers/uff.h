/* What UFF's channel data and beamformed data share. */
#pragma once
#include "readers/format.h"

/** Names are free in UFF: objects are known by their class. */
GPtrArray *ulm_uff_children(hid_t group, const char *class);

bool ulm_uff_has(const ulm_container *file, const ulm_stated *stated, const char *class);

/** Opens the file's object of that class, or the one stated, and adds a layout for its data. */
ulm_status ulm_uff_open_data(ulm_recording *recording, const ulm_stated *stated, const char *class,
                             ulm_h5 *object, ulm_error *err);
