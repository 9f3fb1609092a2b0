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

char *scratch_file(const void *bytes, size_t count) {
    char *path = NULL;
    FILE *file = fdopen(g_file_open_tmp(NULL, &path, NULL), "wb");
    cr_assert(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
    return path;
}
