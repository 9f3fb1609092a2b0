/* Ranks and teams. Every function here is collective. */
#pragma once
#include "base/error.h"
#include "base/timer.h"

#include <glib.h>

static inline int ulm_rank(MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int ulm_ranks(MPI_Comm comm) {
    int size = 1;
    MPI_Comm_size(comm, &size);
    return size;
}

/** Gives every rank the worst status and its message. Call it after local work that can fail and
 *  before the next collective, or a rank that returns alone leaves the others waiting. */
ulm_status ulm_worst_status(MPI_Comm comm, ulm_status mine, ulm_error *err);

/* Inline, so that static analysis sees that a local failure stays one. */
static inline ulm_status ulm_agree(MPI_Comm comm, ulm_status mine, ulm_error *err) {
    const ulm_status worst = ulm_worst_status(comm, mine, err);
    return worst != ULM_OK ? worst : mine;
}

/** The rest of the enclosing block counts as communication, in which this rank sends so many bytes.
 *  The ranks meet first, which tells waiting from sending. */
#define ULM_EXCHANGE(comm, bytes)                                                                  \
    const ulm_activity exchanging_ __attribute__((cleanup(ulm_resume_activity), unused)) =         \
        ulm_meet(comm, (double)(bytes))
ulm_activity ulm_meet(MPI_Comm comm, double bytes);

/** Sums in place over the ranks, for any count. */
void ulm_sum(MPI_Comm comm, double *values, size_t count);

/** Broadcasts any number of bytes. */
void ulm_broadcast(MPI_Comm comm, int root, void *data, size_t bytes);

/** Gives every rank rank 0's string, replacing its own. */
void ulm_broadcast_text(MPI_Comm comm, char **text);

/** Moves every rank's items to the end of rank 0's array. */
void ulm_gather(MPI_Comm comm, GArray *items);

/** Gives every rank all the ranks' items, in the order of the ranks. */
void ulm_gather_all(MPI_Comm comm, GArray *items);

/** Sends the first counts[0] items to rank 0, the next counts[1] to rank 1, and so on. Returns
 *  those that came here. */
GArray *ulm_deal(MPI_Comm comm, GArray *items, const size_t *counts);

/** The same for items in any order, each going to the rank that `owner` names, modulo their number.
 *  One rank's items keep their order. */
typedef uint64_t ulm_owner(const void *item, const void *context);
GArray *ulm_deal_by(MPI_Comm comm, GArray *items, ulm_owner *owner, const void *context);

/** How many ranks share this node, and which of them we are. */
int ulm_ranks_on_node(MPI_Comm comm, int *rank);

/** The memory that each rank may use: as configured, or if that is NaN its share of what the
 *  node, the control group and Slurm allow. */
double ulm_memory_limit(MPI_Comm comm, double configured_bytes);

/** The ranks that share one ensemble. Sizes differ by at most one. */
typedef struct {
    MPI_Comm world, comm;
    int index, count; /* among the teams */
} ulm_team;

ulm_team ulm_team_join(MPI_Comm world, int teams);
void ulm_team_leave(ulm_team *team);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_team, ulm_team_leave)

/** The world rank of a team's first member. Not collective. */
int ulm_team_leader(const ulm_team *team, int index);

/** Rank 0 makes the folder, and those above it. */
ulm_status ulm_make_shared_folder(MPI_Comm comm, const char *path, ulm_error *err);

/** The listener on rank 0, and NULL elsewhere. Not collective. */
static inline const ulm_listener *ulm_listener_of(MPI_Comm comm, const ulm_listener *listener) {
    return ulm_rank(comm) == 0 ? listener : NULL;
}
