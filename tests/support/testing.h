/* What every test file shares. */
#pragma once

#include "base/geometry.h"
#include "base/memory.h"
#include "base/points.h"
#include "base/random.h"
#include "parallel/world.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <stdio.h>

/* The recording that tests assume unless they say otherwise. */
#define MM 1e-3
#define SOUND_SPEED 1540.0
#define FREQUENCY 7.8125e6
#define WAVELENGTH (SOUND_SPEED / FREQUENCY)
#define FRAME_RATE 500.0

/** For a suite whose tests use MPI: TestSuite(name, WITH_MPI). On several ranks use only
 *  cr_expect, as a rank that stops at a cr_assert leaves the others waiting. */
#define WITH_MPI .init = start_mpi, .fini = ulm_stop
void start_mpi(void);

/** Fails on NaN too, and prints both values. */
#define expect_near(found, wanted, tolerance)                                                      \
    do {                                                                                           \
        const double found_ = (found), wanted_ = (wanted);                                         \
        cr_expect(fabs(found_ - wanted_) <= (tolerance), "%s is %.9g, not %.9g", #found, found_,   \
                  wanted_);                                                                        \
    } while (0)

static inline size_t random_below(ulm_random *random, size_t end) {
    return ulm_random_bits(random) % end;
}

/** Gaussian, with a mean power of 1. */
double complex random_complex(ulm_random *random);

/** Released with g_free(). */
float complex *random_values(ulm_random *random, size_t count);

/** A new temporary file with these bytes. The caller removes it, and frees the path. */
char *scratch_file(const void *bytes, size_t count);
