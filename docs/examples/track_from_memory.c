/* Hands frames from memory to the library, and prints the speed of the track that comes back.
 *
 *     cc track_from_memory.c $(pkg-config --cflags --libs vasculum) -lm
 */
#include <vasculum/vasculum.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES = 60, EDGE = 24, VOXELS = EDGE * EDGE * EDGE };

/* One bubble that moves along x at 20 mm/s, in a little noise. */
static void make_frames(float complex *iq) {
    unsigned seed = 1;
    for (int i = 0; i < FRAMES * VOXELS; i++) {
        const int frame = i / VOXELS, z = i / EDGE / EDGE % EDGE, y = i / EDGE % EDGE, x = i % EDGE;
        const double apart = hypot(x - 0.4 * frame, hypot(y - 11.3, z - 12.6));
        iq[i] = (float complex)(20 * exp(-apart * apart / 3) + cexp(I * (double)rand_r(&seed)));
    }
}

int main(int argc, char **argv) {
    static float complex iq[FRAMES * VOXELS];
    const char *const keys[] = {
        "input.axes=[frame, z, y, x]", "input.voxel_mm=0.1", "input.wavelength_mm=0.2",
        "input.frame_rate_hz=500",     "clutter.rank=0",     NULL};
    const ulm_samples samples = {iq, ULM_COMPLEX64, 4, {FRAMES, EDGE, EDGE, EDGE}};
    ulm_settings *settings = NULL;
    ulm_track_row *rows = NULL;
    size_t count = 0;
    ulm_error err;

    ulm_start(&argc, &argv);
    make_frames(iq);
    ulm_status status =
        ulm_settings_load(MPI_COMM_SELF, ULM_CONFIGURATION, NULL, keys, &settings, &err);
    if (status == ULM_OK)
        status = ulm_track_samples(MPI_COMM_SELF, settings, &samples, &rows, &count, &err);
    if (status != ULM_OK)
        fprintf(stderr, "%s\n", err.text);
    if (count > 0)
        printf("%lld track, at %.0f mm/s\n", (long long)rows[count - 1].track + 1,
               rows[count / 2].velocity_m_s[0] * 1e3);
    free(rows);
    ulm_settings_free(settings);
    ulm_stop();
    return (int)status;
}
