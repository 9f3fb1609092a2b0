#include "parallel/field.h"

#include "base/memory.h"
#include "base/points.h"
#include "gpu/gpu.h"

static float complex *room_for(const ulm_field *field, size_t count) {
    return field->scratch ? ulm_scratch_take(field->scratch, count * sizeof(float complex))
                          : ULM_BUFFER(float complex, count);
}

float complex *ulm_field_spare(const ulm_field *field, size_t held) {
    if (!field->spare[held])
        field->spare[held] = room_for(field, ulm_spare_frames(field->most_frames) *
                                                 ulm_box_voxels(field->held[held].box));
    return field->spare[held];
}

ulm_field ulm_field_new(MPI_Comm team, const ulm_blocks *blocks, size_t most_frames,
                        size_t components, ulm_scratch *scratch) {
    ulm_field field = {.comm = team,
                       .blocks = *blocks,
                       .components = components,
                       .most_frames = most_frames,
                       .scratch = scratch};
    field.spare = g_new0(float complex *, blocks->count);
    field.held = g_new0(ulm_volumes, blocks->count);
    field.on_host = g_new0(float complex *, blocks->count);
    field.on_gpu = g_new0(float complex *, blocks->count);
    for (size_t b = 0; b < blocks->count; b++) {
        if (ulm_block_owner(blocks, b, ulm_ranks(team)) != ulm_rank(team))
            continue;
        field.first_held = field.n_held ? field.first_held : b;
        ulm_volumes *held = &field.held[field.n_held++];
        *held = (ulm_volumes){NULL, ulm_block_core(blocks, b), 0, components};
        held->iq = room_for(&field, most_frames * ulm_frame_stride(held));
        field.on_host[field.n_held - 1] = held->iq;
    }
    return field;
}

void ulm_field_reserve_gpu(ulm_field *field, size_t most_frames, double bytes) {
    for (size_t i = 0; i < field->n_held; i++) {
        const size_t needed =
            most_frames * ulm_frame_stride(&field->held[i]) * sizeof(float complex);
        bytes -= (double)needed;
        field->on_gpu[i] = bytes >= 0 ? ulm_gpu()->allocate(needed, false) : NULL;
    }
}

void ulm_field_move(ulm_field *field, bool to_gpu, bool copy) {
    for (size_t i = 0; i < field->n_held; i++) {
        ulm_volumes *held = &field->held[i];
        if (!field->on_gpu[i] || held->on_gpu == to_gpu)
            continue;
        float complex *to = to_gpu ? field->on_gpu[i] : field->on_host[i];
        if (copy)
            (to_gpu ? ulm_gpu()->upload : ulm_gpu()->download)(
                to, held->iq, held->frames * ulm_frame_stride(held) * sizeof *to);
        held->iq = to;
        held->on_gpu = to_gpu;
    }
}

void ulm_field_clear(ulm_field *field) {
    for (size_t i = 0; i < field->n_held; i++) {
        if (!field->scratch) {
            g_free(field->on_host[i]);
            g_free(field->spare[i]);
        }
        if (field->on_gpu[i])
            ulm_gpu()->release(field->on_gpu[i]);
    }
    g_clear_pointer(&field->scratch, ulm_scratch_free);
    g_free(field->spare);
    g_free(field->on_host);
    g_free(field->on_gpu);
    g_free(field->held);
    g_free(field->outbox);
    *field = (ulm_field){0};
}

ulm_schedule ulm_schedule_frames(size_t frames, size_t most, int ranks) {
    const size_t groups = ulm_divide_up(frames, ULM_LANE_FRAMES);
    const size_t batches = ulm_divide_up(groups, most / ULM_LANE_FRAMES);
    return (ulm_schedule){frames, ulm_divide_up(batches, (size_t)ranks), (size_t)ranks};
}

ulm_frames ulm_batch_of(const ulm_schedule *schedule, size_t round, int rank) {
    /* The larger batches come first, so that they fall in the same rounds. */
    const size_t groups = ulm_divide_up(schedule->frames, ULM_LANE_FRAMES);
    const size_t batches = schedule->rounds * schedule->ranks;
    const size_t index = round * schedule->ranks + (size_t)rank, larger = groups % batches;
    const size_t first = (index * (groups / batches) + MIN(index, larger)) * ULM_LANE_FRAMES;
    const size_t end = first + (groups / batches + (index < larger)) * ULM_LANE_FRAMES;
    return (ulm_frames){MIN(first, schedule->frames),
                        MIN(end, schedule->frames) - MIN(first, schedule->frames)};
}

/* A message counts frames, as its bytes may be too many for an int. */
static MPI_Request post(const ulm_field *field, ulm_volumes part, bool sending, int peer) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype frame = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)ulm_frame_stride(&part), MPI_C_FLOAT_COMPLEX, &frame);
    MPI_Type_commit(&frame);
    ulm_count_sent(sending ? (double)(part.frames * ulm_frame_stride(&part) * sizeof *part.iq) : 0);
    if (sending)
        MPI_Isend(part.iq, (int)part.frames, frame, peer, 0, field->comm, &request);
    else
        MPI_Irecv(part.iq, (int)part.frames, frame, peer, 0, field->comm, &request);
    MPI_Type_free(&frame);
    return request;
}

/* Messages arrive on the host. */
static ulm_volumes inbox(const ulm_field *field, size_t i, ulm_frames batch) {
    ulm_volumes all = field->held[i];
    all.iq = field->on_host[i];
    return ulm_volumes_part(&all, batch.first, batch.count);
}

static void upload_received(const ulm_field *field, const ulm_schedule *schedule, size_t round) {
    for (size_t i = 0; i < field->n_held; i++)
        for (int maker = 0; maker < ulm_ranks(field->comm) && field->held[i].on_gpu; maker++) {
            const ulm_frames batch = ulm_batch_of(schedule, round, maker);
            if (maker != ulm_rank(field->comm))
                ulm_gpu()->upload(
                    ulm_volume(&field->held[i], batch.first, 0), inbox(field, i, batch).iq,
                    batch.count * ulm_frame_stride(&field->held[i]) * sizeof(float complex));
        }
}

static void deliver(const ulm_field *field, const ulm_schedule *schedule, size_t round,
                    const ulm_volumes *targets) {
    const int me = ulm_rank(field->comm), ranks = ulm_ranks(field->comm);
    ULM_SPEND_ON(ULM_COMMUNICATING);
    g_autoptr(GArray) requests = ULM_ARRAY(MPI_Request);
    for (size_t b = 0; b < field->blocks.count; b++) {
        const int owner = ulm_block_owner(&field->blocks, b, ranks);
        for (int maker = 0; maker < ranks; maker++) {
            const ulm_frames batch = ulm_batch_of(schedule, round, maker);
            if (maker == owner || (me != maker && me != owner) || batch.count == 0)
                continue;
            const ulm_volumes part =
                me == maker ? targets[b] : inbox(field, b - field->first_held, batch);
            MPI_Request request = post(field, part, me == maker, me == maker ? owner : maker);
            g_array_append_val(requests, request);
        }
    }
    MPI_Waitall((int)requests->len, ULM_ITEMS(requests, MPI_Request), MPI_STATUSES_IGNORE);
}

/* Our own blocks are written in place, the others' to the outbox. */
static void aim(ulm_field *field, ulm_frames batch, size_t batch_frames, ulm_volumes *targets) {
    size_t foreign = field->components * ulm_box_voxels(field->blocks.whole);
    for (size_t i = 0; i < field->n_held; i++)
        foreign -= ulm_frame_stride(&field->held[i]);
    if (!field->outbox)
        field->outbox = ulm_buffer(foreign * batch_frames, sizeof(float complex));
    float complex *free_space = field->outbox;
    for (size_t b = 0; b < field->blocks.count; b++)
        if (b >= field->first_held && b < field->first_held + field->n_held) {
            targets[b] =
                ulm_volumes_part(&field->held[b - field->first_held], batch.first, batch.count);
        } else {
            targets[b] = (ulm_volumes){free_space, ulm_block_core(&field->blocks, b), batch.count,
                                       field->components};
            free_space += batch.count * ulm_frame_stride(&targets[b]);
        }
}

ulm_status ulm_field_fill(ulm_field *field, size_t frames, size_t batch_frames,
                          ulm_frame_maker *make, void *context, ulm_error *err) {
    const ulm_schedule schedule = ulm_schedule_frames(frames, batch_frames, ulm_ranks(field->comm));
    g_autofree ulm_volumes *targets = g_new0(ulm_volumes, field->blocks.count);
    field->frames = frames;
    for (size_t i = 0; i < field->n_held; i++)
        field->held[i].frames = frames;
    for (size_t round = 0; round < schedule.rounds; round++) {
        const ulm_frames batch = ulm_batch_of(&schedule, round, ulm_rank(field->comm));
        aim(field, batch, batch_frames, targets);
        const ulm_status made =
            batch.count ? make(context, batch, targets, field->blocks.count, err) : ULM_OK;
        ULM_TRY(ulm_agree(field->comm, made, err));
        deliver(field, &schedule, round, targets);
        upload_received(field, &schedule, round);
    }
    return ULM_OK;
}
