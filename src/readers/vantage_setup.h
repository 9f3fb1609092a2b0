#pragma once
#include "readers/vantage.h"

bool ulm_has_vantage_script(const ulm_container *file);

/** The file that holds the recording's script: its own, the one stated, or the only one beside it.
 *  Borrowed until the next call. */
ulm_status ulm_vantage_setup(ulm_recording *recording, const ulm_stated *stated,
                             ulm_container **setup, ulm_vantage *script, ulm_error *err);
