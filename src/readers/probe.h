/* Elements from what scanners and users say of them. */
#pragma once
#include "base/acquisition.h"
#include "base/error.h"
#include "readers/stated.h"

/** Where half the elements lie on the x axis and half on the y axis, they are a row-column probe's
 *  lines: gives them their lengths. Few formats can say so themselves. */
void ulm_recognize_lines(ulm_acquisition *acquisition);

/** The number of elements stated; 0 if no probe is. */
size_t ulm_stated_elements(const ulm_stated_probe *probe);

/** Replaces the elements with those stated, if any are. */
ulm_status ulm_place_elements(const ulm_stated_probe *probe, ulm_acquisition *acquisition,
                              ulm_error *err);
