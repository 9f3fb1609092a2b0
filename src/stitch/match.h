/* Whether two results show the same vessels, and at which pose. */
#pragma once
#include "stitch/search.h"

/** How well two results agree at a pose. */
typedef struct {
    ulm_affine pose;  /* from the moving result to the still one */
    double centre[3]; /* of the shared vessels, in the moving result */
    double shared;    /* their length */
    double missed;    /* the length that only one shows, though the other should */
    double hold;      /* the length that lies across the motion which they resist least */
    double pieces;    /* straight ones among the shared: each is one coincidence, however long */
    bool planar;
} ulm_agreement;

ulm_agreement ulm_agreement_at(const ulm_sketch *still, const ulm_sketch *moving,
                               const ulm_affine *pose);

/** Whether it is plain that the vessels in the overlap are not the same. */
bool ulm_contradicts(const ulm_agreement *agreement);

typedef enum { ULM_UNMATCHED, ULM_FREE_TO_SLIDE, ULM_AMBIGUOUS, ULM_MATCHED } ulm_verdict;

typedef struct {
    ulm_verdict verdict;
    ulm_agreement best;
} ulm_match;

ulm_match ulm_match_pair(const ulm_sketch *still, const ulm_sketch *moving,
                         const ulm_bounds *bounds);

/** For the twist that brings the moving result from `poses[1]` back to its match with the still one
 *  at `poses[0]`, in the common coordinates. */
ulm_twist_equations ulm_match_equations(const ulm_sketch *still, const ulm_sketch *moving,
                                        const ulm_affine *matched, const ulm_affine poses[2]);
