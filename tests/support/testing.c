#include "support/testing.h"

void start_mpi(void) {
    ulm_start(NULL, NULL);
}

double complex random_complex(ulm_random *random) {
    const double real = ulm_normal(random);
    return (real + I * ulm_normal(random)) / M_SQRT2;
}

float complex *random_values(ulm_random *random, size_t count) {
    float complex *values = ULM_BUFFER(float complex, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float complex)random_complex(random);
    return values;
}
