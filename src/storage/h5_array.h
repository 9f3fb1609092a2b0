#pragma once
#include "storage/array.h"
#include "storage/h5.h"

/** A dataset of real numbers or of complex pairs, or a group with the datasets real and imag. The
 *  array keeps its file open. */
ulm_status ulm_h5_array(hid_t place, const char *name, ulm_array **out, ulm_error *err);
