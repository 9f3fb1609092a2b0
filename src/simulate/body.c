#include "simulate/body.h"

#include "base/points.h"
#include "base/random.h"

void ulm_body_move(const ulm_scene *scene, double time_s, const double rest_m[3], double at_m[3]) {
    const double breath = pow(sin(M_PI * scene->breathing_rate_hz * time_s), 4);
    double offset_m[3], outward = 0; /* 1 in the region's corners */
    ULM_EACH_AXIS (k) {
        const double *span_m = scene->region_m[k];
        offset_m[k] = rest_m[k] - (span_m[0] + span_m[1]) / 2;
        outward += ulm_square(2 * offset_m[k] / (span_m[1] - span_m[0] + 1e-9)) / 3;
    }
    ULM_EACH_AXIS (k) {
        const int a = (k + 1) % 3, b = (k + 2) % 3;
        const double *turn = scene->breathing_turn_rad;
        at_m[k] = rest_m[k] + scene->drift_m_s[k] * time_s +
                  breath * (scene->breathing_m[k] * (1 - scene->breathing_bend * fmin(outward, 1)) +
                            turn[a] * offset_m[b] - turn[b] * offset_m[a]);
    }
}

bool ulm_body_only_beats(const ulm_scene *scene) {
    return ulm_length(scene->drift_m_s) == 0 && ulm_length(scene->breathing_m) == 0 &&
           ulm_length(scene->breathing_turn_rad) == 0 && scene->tissue_churn_m == 0;
}

GArray *ulm_make_specks(const ulm_scene *scene) {
    const double skull_m = 4e-4, mean_churn_hz = 8, *depths_m = scene->region_m[ULM_Z];
    const double in_skull = scene->skull_db > 0 ? skull_m / (depths_m[1] - depths_m[0]) : 0;
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ULM_TISSUE_STREAM);
    GArray *specks = ULM_ARRAY(ulm_speck);
    while (specks->len < scene->tissue_scatterers * (1 + in_skull)) {
        ulm_speck speck;
        ULM_EACH_AXIS (k)
            speck.rest_m[k] = ulm_uniform(&random, scene->region_m[k][0], scene->region_m[k][1]);
        speck.strength = ulm_normal(&random);
        ulm_random own = ulm_random_stream(random.state, 0);
        speck.churn_hz = mean_churn_hz * ulm_exponential(&own);
        speck.churn_cycles = ulm_uniform(&own, 0, 1);
        if ((int)specks->len >= scene->tissue_scatterers) {
            speck.rest_m[ULM_Z] = depths_m[0] + skull_m * ulm_uniform(&own, -0.5, 0.5);
            speck.strength *= pow(10, scene->skull_db / 20);
            speck.churn_hz = 0;
        }
        for (size_t i = 0; i < scene->cysts_m.count; i++)
            speck.strength *= ulm_distance(speck.rest_m, scene->cysts_m.values + 4 * i) >
                              scene->cysts_m.values[4 * i + 3];
        g_array_append_val(specks, speck);
    }
    for (size_t i = 0; i < scene->wires_m.count; i++) {
        ulm_speck wire = {.strength = pow(10, scene->wire_db / 20)};
        ULM_EACH_AXIS (k)
            wire.rest_m[k] = scene->wires_m.values[3 * i + (size_t)k];
        g_array_append_val(specks, wire);
    }
    return specks;
}

void ulm_speck_at(const ulm_scene *scene, const ulm_speck *speck, double time_s, double beat,
                  double at_m[3]) {
    const double *depths_m = scene->region_m[ULM_Z];
    const double push_m = beat * scene->tissue_motion_m * (speck->rest_m[ULM_Z] - depths_m[0]) /
                          (depths_m[1] - depths_m[0]);
    ulm_body_move(scene, time_s, speck->rest_m, at_m);
    at_m[ULM_X] += 0.3 * push_m;
    at_m[ULM_Z] += push_m + scene->tissue_churn_m *
                                creal(ulm_turn(speck->churn_hz * time_s + speck->churn_cycles));
}
