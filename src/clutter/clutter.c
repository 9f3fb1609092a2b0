#include "clutter/svd.h"

const char *const ulm_clutter_choices[] = {"svd", "regional", "highpass", "rpca", NULL};

enum { RPCA_ROUNDS = 3 };

ulm_status ulm_clutter_filter(ulm_field *field, const ulm_clutter_options *options,
                              ulm_tissue *tissue, double *singular_values, ulm_error *err) {
    const ulm_clutter_choice method = options->method;
    const bool was_on_gpu = field->n_held > 0 && field->held->on_gpu;
    const bool needs_host = method == ULM_CLUTTER_REGIONAL || method == ULM_CLUTTER_RPCA;
    if (needs_host)
        ulm_field_move(field, false, true);
    g_auto(ulm_spectrum) spectrum = {0};
    ulm_removal removal = {0};
    ulm_tissue_clear(tissue);
    /* Robust PCA alternates between the low-rank part and the sparse one. */
    for (int round = 0; round < (method == ULM_CLUTTER_RPCA ? RPCA_ROUNDS : 1); round++) {
        ULM_TRY(ulm_decompose(field, field->blocks.whole, round ? tissue : NULL, &spectrum, err));
        ulm_clutter_options own = *options;
        own.rank = round ? (int)tissue->count : own.rank;
        if (method == ULM_CLUTTER_HIGHPASS ? isnan(own.cutoff_hz) : own.rank < 0)
            ulm_find_rank(field, field->blocks.whole, &spectrum);
        removal = (method == ULM_CLUTTER_HIGHPASS ? ulm_removal_by_frequency
                                                  : ulm_removal_by_rank)(&spectrum, &own);
        ulm_tissue_clear(tissue);
        *tissue = removal.tissue;
    }
    for (size_t k = 0; k < field->frames; k++)
        singular_values[k] = sqrt(fmax(spectrum.powers[k], 0));
    ulm_spectrum_clear(&spectrum);
    if (method == ULM_CLUTTER_REGIONAL)
        ULM_TRY(ulm_filter_by_region(field, options, err));
    for (size_t i = 0; i < field->n_held && method != ULM_CLUTTER_REGIONAL; i++)
        ulm_remove(&removal, options, &field->held[i]);
    if (needs_host)
        ulm_field_move(field, was_on_gpu, true);
    return ULM_OK;
}
