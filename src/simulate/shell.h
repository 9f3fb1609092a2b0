/* A lipid-shelled bubble's answer to a pulse, by Marmottant et al. (2005), doi:10.1121/1.2109427.
 */
#pragma once
#include <complex.h>

typedef struct {
    double frequency_hz;
    double sigma_s;     /* of its Gaussian envelope */
    double pressure_pa; /* at its peak; negative for an inverted pulse */
} ulm_drive;

/** The far-field pressure times distance at the drive's frequency, in Pa m, under the drive's own
 *  envelope. */
double complex ulm_shell_response(double radius_m, ulm_drive drive);
