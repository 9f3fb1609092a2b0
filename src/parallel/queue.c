#include "parallel/queue.h"

enum { ASKING, ANSWER, NO_JOB = -1 };

ulm_queue ulm_queue_open(const ulm_team *team, size_t first, size_t end) {
    ulm_queue queue = {team, MPI_COMM_NULL, (long)first, (long)end, team->count - 1, false};
    MPI_Comm_dup(team->world, &queue.comm);
    return queue;
}

static long next_job(ulm_queue *queue, bool failed) {
    if (failed)
        queue->next = queue->end;
    return queue->next < queue->end ? queue->next++ : NO_JOB;
}

static void answer_one(ulm_queue *queue) {
    MPI_Status from;
    int failed = 0;
    MPI_Recv(&failed, 1, MPI_INT, MPI_ANY_SOURCE, ASKING, queue->comm, &from);
    const long job = next_job(queue, failed);
    queue->teams_working -= job == NO_JOB;
    MPI_Send(&job, 1, MPI_LONG, from.MPI_SOURCE, ANSWER, queue->comm);
}

void ulm_queue_serve(ulm_queue *queue) {
    /* A probe may only move a message along, for the next one to find. */
    for (int idle = 0; idle < 2 && ulm_rank(queue->comm) == 0 && queue->teams_working > 0;) {
        int waiting = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, ASKING, queue->comm, &waiting, MPI_STATUS_IGNORE);
        idle = waiting ? 0 : idle + 1;
        if (waiting)
            answer_one(queue);
    }
}

static void send_question(ulm_queue *queue, int failed) {
    if (!queue->asked && queue->team->index > 0 && ulm_rank(queue->team->comm) == 0)
        MPI_Send(&failed, 1, MPI_INT, 0, ASKING, queue->comm);
    queue->asked = true;
}

void ulm_queue_ask(ulm_queue *queue) {
    send_question(queue, false);
}

static long await_job(ulm_queue *queue, bool failed) {
    ULM_SPEND_ON(ULM_WAITING);
    long job = NO_JOB;
    send_question(queue, failed);
    queue->asked = false;
    if (ulm_rank(queue->comm) == 0)
        job = next_job(queue, failed);
    else if (ulm_rank(queue->team->comm) == 0)
        MPI_Recv(&job, 1, MPI_LONG, 0, ANSWER, queue->comm, MPI_STATUS_IGNORE);
    MPI_Bcast(&job, 1, MPI_LONG, 0, queue->team->comm);
    return job;
}

bool ulm_queue_take(ulm_queue *queue, bool failed, size_t *job) {
    long taken = await_job(queue, failed);
    if (failed && taken != NO_JOB) /* the question went out before the failure */
        taken = await_job(queue, failed);
    ulm_queue_serve(queue);
    *job = (size_t)taken;
    return taken != NO_JOB;
}

void ulm_queue_close(ulm_queue *queue) {
    ULM_SPEND_ON(ULM_WAITING);
    while (ulm_rank(queue->comm) == 0 && queue->teams_working > 0)
        answer_one(queue);
    MPI_Comm_free(&queue->comm);
}
