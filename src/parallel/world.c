#include "parallel/world.h"

#include "base/files.h"
#include "base/geometry.h"
#include "base/memory.h"
#include "base/timer.h"

#include <string.h>

/* MPI counts are ints, and a larger one can wrap round without an error. */
static const size_t piece_bytes = (size_t)1 << 30;

ulm_activity ulm_meet(MPI_Comm comm, double bytes) {
    const ulm_activity before = ulm_switch_activity(ULM_WAITING);
    MPI_Barrier(comm);
    ulm_switch_activity(ULM_COMMUNICATING);
    ulm_count_sent(ulm_ranks(comm) > 1 ? bytes : 0);
    return before;
}

ulm_status ulm_worst_status(MPI_Comm comm, ulm_status mine, ulm_error *err) {
    ULM_SPEND_ON(ULM_WAITING);
    struct {
        int status, rank;
    } worst = {(int)mine, ulm_rank(comm)};
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, comm);
    if (worst.status != ULM_OK)
        MPI_Bcast(err->text, sizeof err->text, MPI_CHAR, worst.rank, comm);
    return (ulm_status)worst.status;
}

void ulm_sum(MPI_Comm comm, double *values, size_t count) {
    ULM_EXCHANGE(comm, count * sizeof *values);
    const size_t piece = piece_bytes / sizeof *values;
    for (size_t at = 0; at < count; at += piece)
        MPI_Allreduce(MPI_IN_PLACE, values + at, (int)MIN(piece, count - at), MPI_DOUBLE, MPI_SUM,
                      comm);
}

void ulm_broadcast(MPI_Comm comm, int root, void *data, size_t bytes) {
    ULM_EXCHANGE(comm, ulm_rank(comm) == root ? bytes : 0);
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

/* After the ranks' counts, puts where each starts, and then the total. */
static void add_up(int *counts, size_t ranks) {
    for (size_t r = 0; r < ranks; r++)
        if (__builtin_add_overflow(counts[ranks + r], counts[r], &counts[ranks + r + 1]))
            g_error("over 2^31 items on one rank: run on more ranks");
}

static MPI_Datatype item_type(size_t size) {
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)size, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    return item;
}

GArray *ulm_deal(MPI_Comm comm, GArray *items, const size_t *counts) {
    const size_t ranks = (size_t)ulm_ranks(comm), size = g_array_get_element_size(items);
    ULM_EXCHANGE(comm, (items->len - counts[ulm_rank(comm)]) * size);
    /* Counts and starts, of what leaves and what arrives. */
    g_autofree int *out = g_new0(int, 2 * ranks + 1), *in = g_new0(int, 2 * ranks + 1);
    for (size_t r = 0; r < ranks; r++)
        out[r] = (int)counts[r];
    MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    add_up(out, ranks);
    add_up(in, ranks);
    GArray *arrived = g_array_sized_new(false, false, (guint)size, (guint)in[2 * ranks] + 1);
    g_array_set_size(arrived, (guint)in[2 * ranks]);
    MPI_Datatype item = item_type(size);
    MPI_Alltoallv(items->data, out, out + ranks, item, arrived->data, in, in + ranks, item, comm);
    MPI_Type_free(&item);
    return arrived;
}

GArray *ulm_deal_by(MPI_Comm comm, GArray *items, ulm_owner *owner, const void *context) {
    const size_t ranks = (size_t)ulm_ranks(comm), size = g_array_get_element_size(items);
    if (ranks == 1)
        return g_array_copy(items);
    g_autofree size_t *counts = g_new0(size_t, ranks), *next = g_new0(size_t, ranks);
    g_autofree uint32_t *owners = g_new(uint32_t, items->len + 1);
    for (guint i = 0; i < items->len; i++) {
        owners[i] = (uint32_t)(owner(items->data + i * size, context) % ranks);
        counts[owners[i]]++;
    }
    for (size_t r = 1; r < ranks; r++)
        next[r] = next[r - 1] + counts[r - 1];
    g_autoptr(GArray) sorted = g_array_set_size(g_array_new(false, false, (guint)size), items->len);
    for (guint i = 0; i < items->len; i++)
        memcpy(sorted->data + next[owners[i]]++ * size, items->data + i * size, size);
    return ulm_deal(comm, sorted, counts);
}

void ulm_gather(MPI_Comm comm, GArray *items) {
    if (ulm_ranks(comm) == 1)
        return;
    g_autofree size_t *counts = g_new0(size_t, (size_t)ulm_ranks(comm));
    counts[0] = items->len;
    g_autoptr(GArray) arrived = ulm_deal(comm, items, counts);
    g_array_set_size(items, 0);
    g_array_append_vals(items, arrived->data, arrived->len);
}

void ulm_gather_all(MPI_Comm comm, GArray *items) {
    const size_t ranks = (size_t)ulm_ranks(comm), size = g_array_get_element_size(items);
    if (ranks == 1)
        return;
    ULM_EXCHANGE(comm, items->len * size * (ranks - 1));
    g_autofree int *counts = g_new0(int, 2 * ranks + 1);
    int *starts = counts + ranks;
    const size_t mine = items->len;
    MPI_Allgather(&(int){(int)mine}, 1, MPI_INT, counts, 1, MPI_INT, comm);
    add_up(counts, ranks);
    g_array_set_size(items, (guint)starts[ranks]);
    if (mine > 0)
        memmove(items->data + (size_t)starts[ulm_rank(comm)] * size, items->data, mine * size);
    MPI_Datatype item = item_type(size);
    MPI_Allgatherv(MPI_IN_PLACE, 0, item, items->data, counts, starts, item, comm);
    MPI_Type_free(&item);
}

int ulm_ranks_on_node(MPI_Comm comm, int *rank) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    const int ranks = ulm_ranks(node);
    *rank = ulm_rank(node);
    MPI_Comm_free(&node);
    return ranks;
}

/* Infinity if it is not set, or is 0. */
static double slurm_bytes(const char *variable) {
    const double megabytes = g_ascii_strtod(getenv(variable) ? getenv(variable) : "", NULL);
    return megabytes > 0 ? megabytes * 0x1p20 : INFINITY;
}

double ulm_memory_limit(MPI_Comm comm, double configured_bytes) {
    int rank = 0;
    const char *cpus = getenv("SLURM_CPUS_PER_TASK");
    const double node = fmin(ulm_machine_bytes(), slurm_bytes("SLURM_MEM_PER_NODE"));
    const double task =
        slurm_bytes("SLURM_MEM_PER_CPU") * fmax(g_ascii_strtod(cpus ? cpus : "", NULL), 1);
    double limit = 0.9 * fmin(node / ulm_ranks_on_node(comm, &rank), task);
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
