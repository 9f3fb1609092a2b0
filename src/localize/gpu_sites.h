/* ulm_whiten and ulm_sites_select, for a field that is on the GPU. */
#pragma once
#include "localize/sites.h"
#include "localize/whiten.h"

typedef struct ulm_gpu_selector ulm_gpu_selector;

/** NULL if none of the whitener's blocks is on the GPU. */
ulm_gpu_selector *ulm_gpu_selector_new(const ulm_whitener *whitener);
void ulm_gpu_selector_free(ulm_gpu_selector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_gpu_selector, ulm_gpu_selector_free)

/** The pieces may be on either side. */
void ulm_gpu_select_sites(ulm_gpu_selector *selector, size_t block, const ulm_piece *pieces,
                          size_t n_pieces, float threshold, ulm_sites *sites);
