/* The singular basis of `restore`, kept on disk. */
#pragma once
#include "restore/basis.h"

/** Fills an empty basis from the file if that is this model's; else decomposes, and replaces the
 * file. A file that is no basis is refused, and left alone. Collective. */
ulm_status ulm_cached_basis(MPI_Comm comm, const ulm_echo_model *model, const char *path,
                            const ulm_listener *listener, ulm_basis *basis, ulm_error *err);
