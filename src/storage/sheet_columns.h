/* What splitting a sheet needs to know about its cells. */
#pragma once
#include "storage/sheet.h"

/** Whether the text is only a unit, known or in brackets; and whether it ends in a known one. */
bool ulm_is_unit(const char *text);
bool ulm_names_unit(const char *text);

/** Sets decimal_points and decimal_commas. */
void ulm_note_decimal_marks(ulm_sheet *sheet);
