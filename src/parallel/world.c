#include "parallel/world.h"

#include "base/files.h"
#include "base/geometry.h"
#include "base/memory.h"

#include <string.h>

/* MPI counts are ints, and a larger one can wrap round without an error. */
static const size_t piece_bytes = (size_t)1 << 30;

ulm_status ulm_worst_status(MPI_Comm comm, ulm_status mine, ulm_error *err) {
    struct {
        int status, rank;
    } worst = {(int)mine, ulm_rank(comm)};
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, comm);
    if (worst.status != ULM_OK)
        MPI_Bcast(err->text, sizeof err->text, MPI_CHAR, worst.rank, comm);
    return (ulm_status)worst.status;
}

void ulm_sum(MPI_Comm comm, double *values, size_t count) {
    const size_t piece = piece_bytes / sizeof *values;
    for (size_t at = 0; at < count; at += piece)
        MPI_Allreduce(MPI_IN_PLACE, values + at, (int)MIN(piece, count - at), MPI_DOUBLE, MPI_SUM,
                      comm);
}

void ulm_broadcast(MPI_Comm comm, int root, void *data, size_t bytes) {
    for (size_t at = 0; at < bytes; at += piece_bytes)
        MPI_Bcast((char *)data + at, (int)MIN(piece_bytes, bytes - at), MPI_BYTE, root, comm);
}

void ulm_broadcast_text(MPI_Comm comm, char **text) {
    const bool root = ulm_rank(comm) == 0;
    size_t bytes = root ? strlen(*text) + 1 : 0;
    ulm_broadcast(comm, 0, &bytes, sizeof bytes);
    if (!root)
        *text = g_realloc(*text, bytes);
    ulm_broadcast(comm, 0, *text, bytes);
}

GArray *ulm_deal(MPI_Comm comm, GArray *items, const size_t *counts) {
    const size_t ranks = (size_t)ulm_ranks(comm), size = g_array_get_element_size(items);
    /* Counts and starts, of what leaves and what arrives. */
    g_autofree int *out = g_new0(int, 2 * ranks + 1), *in = g_new0(int, 2 * ranks + 1);
    for (size_t r = 0; r < ranks; r++)
        out[r] = (int)counts[r];
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    for (size_t r = 0; r < ranks; r++)
        if (__builtin_add_overflow(out[ranks + r], counts[r], &out[ranks + r + 1]) ||
            __builtin_add_overflow(in[ranks + r], in[r], &in[ranks + r + 1]))
            g_error("over 2^31 items on one rank: run on more ranks");
    GArray *arrived = g_array_sized_new(false, false, (guint)size, (guint)in[2 * ranks] + 1);
    g_array_set_size(arrived, (guint)in[2 * ranks]);
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    MPI_Alltoallv(items->data, out, out + ranks, item, arrived->data, in, in + ranks, item, comm);
    MPI_Type_free(&item);
    return arrived;
}

void ulm_gather(MPI_Comm comm, GArray *items) {
    g_autofree size_t *counts = g_new0(size_t, (size_t)ulm_ranks(comm));
    counts[0] = items->len;
    g_autoptr(GArray) arrived = ulm_deal(comm, items, counts);
    g_array_set_size(items, 0);
    g_array_append_vals(items, arrived->data, arrived->len);
}

void ulm_gather_all(MPI_Comm comm, GArray *items) {
    if (ulm_ranks(comm) == 1)
        return;
    ulm_gather(comm, items);
    guint count = items->len;
    ulm_broadcast(comm, 0, &count, sizeof count);
    g_array_set_size(items, count);
    ulm_broadcast(comm, 0, items->data, (size_t)count * g_array_get_element_size(items));
}

int ulm_ranks_on_node(MPI_Comm comm, int *rank) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    const int ranks = ulm_ranks(node);
    *rank = ulm_rank(node);
    MPI_Comm_free(&node);
    return ranks;
}

double ulm_memory_limit(MPI_Comm comm, double configured_bytes) {
    int rank = 0;
    double limit = 0.9 * ulm_machine_bytes() / ulm_ranks_on_node(comm, &rank);
    MPI_Allreduce(MPI_IN_PLACE, &limit, 1, MPI_DOUBLE, MPI_MIN, comm);
    return isnan(configured_bytes) ? limit : configured_bytes;
}

int ulm_team_leader(const ulm_team *team, int index) {
    return (int)ulm_share((size_t)ulm_ranks(team->world), (size_t)index, (size_t)team->count);
}

ulm_team ulm_team_join(MPI_Comm world, int teams) {
    ulm_team team = {.world = world, .count = teams};
    while (ulm_team_leader(&team, team.index + 1) <= ulm_rank(world))
        team.index++;
    MPI_Comm_split(world, team.index, 0, &team.comm);
    return team;
}

void ulm_team_leave(ulm_team *team) {
    MPI_Comm_free(&team->comm);
}

ulm_status ulm_make_shared_folder(MPI_Comm comm, const char *path, ulm_error *err) {
    return ulm_agree(comm, ulm_rank(comm) == 0 ? ulm_make_folder(path, err) : ULM_OK, err);
}
