/* What `beamform` and `restore` share: channel data in, a volumes file out. Both are collective. */
#pragma once
#include "formats/volumes.h"
#include "pipeline/study.h"

/** Refuses what cannot become the volumes at `path`, and makes their folder. */
ulm_status ulm_study_for_volumes(MPI_Comm comm, ulm_config config, const char *path,
                                 ulm_study *study, ulm_error *err);

/** As ulm_volumes_create(). The file also keeps the keys that start with `more_keys`, unless that
 * is NULL. */
ulm_status ulm_create_study_volumes(MPI_Comm comm, const ulm_study *study, const char *more_keys,
                                    bool uncertain, const char *path, ulm_frames_file *file,
                                    ulm_error *err);
