/* The truth file of a simulated scene. */
#pragma once
#include "base/error.h"
#include "base/points.h"

ulm_status ulm_truth_save(const char *path, const ulm_truth *truth, ulm_error *err);

/** Reads the rows, the wavelength and the region. Clear the truth on failure too. */
ulm_status ulm_truth_load(const char *path, ulm_truth *truth, ulm_error *err);
