/* The truth file of a simulated scene. */
#pragma once
#include "base/points.h"
#include "storage/h5.h"

ulm_status ulm_truth_save(const char *path, const ulm_truth *truth, ulm_error *err);

bool ulm_is_truth(hid_t file);

/** Reads the wavelength and the region. */
ulm_status ulm_truth_read_header(hid_t file, ulm_truth *truth, ulm_error *err);

/** Reads those and the rows. Clear the truth on failure too. */
ulm_status ulm_truth_load(const char *path, ulm_truth *truth, ulm_error *err);
