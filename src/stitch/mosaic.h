/* The parts' Doppler and B-mode images on one grid. */
#pragma once
#include "stitch/parts.h"

/** Stores their means, weighted by recording time; nothing if no part has images. */
ulm_status ulm_put_mosaics(hid_t file, const ulm_part *parts, size_t count, ulm_error *err);
