/* Hands out numbered jobs to teams as they come free. Rank 0 keeps the count and answers between
 * pieces of its own work, so no rank is set aside and no one-sided support is needed. */
#pragma once
#include "parallel/world.h"

typedef struct {
    const ulm_team *team;
    MPI_Comm comm; /* the world, for the queue's messages alone */
    long next, end;
    int teams_working; /* besides rank 0's */
    bool asked;
} ulm_queue;

/** Jobs `first` to `end` - 1. Collective on the world. */
ulm_queue ulm_queue_open(const ulm_team *team, size_t first, size_t end);

/** Lets rank 0 answer whoever is waiting. Call it often; it costs nothing elsewhere. */
void ulm_queue_serve(ulm_queue *queue);

/** Optional: asks for the next job shortly before it is needed, to hide the wait. */
void ulm_queue_ask(ulm_queue *queue);

/** The team's next job, or false when there is none. Collective on the team. After `failed`,
 *  no team starts another job. */
bool ulm_queue_take(ulm_queue *queue, bool failed, size_t *job);

/** Once ulm_queue_take() has said false. Collective on the world. */
void ulm_queue_close(ulm_queue *queue);
