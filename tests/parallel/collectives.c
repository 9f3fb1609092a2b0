#include "base/error.h"
#include "parallel/queue.h"
#include "support/testing.h"

TestSuite(collectives, WITH_MPI);

Test(collectives, one_ranks_failure_reaches_all) {
    const bool last = ulm_rank(MPI_COMM_WORLD) == ulm_ranks(MPI_COMM_WORLD) - 1;
    ulm_error err = {{0}};
    cr_expect_eq(ulm_agree(MPI_COMM_WORLD, ULM_OK, &err), ULM_OK);
    cr_expect_eq(ulm_agree(MPI_COMM_WORLD, last ? ulm_refuse(&err, "frame %d", 7) : ULM_OK, &err),
                 ULM_EINPUT);
    cr_expect_str_eq(err.text, "frame 7");
}

Test(collectives, items_are_dealt_and_gathered_in_rank_order) {
    const int me = ulm_rank(MPI_COMM_WORLD), ranks = ulm_ranks(MPI_COMM_WORLD);
    g_autoptr(GArray) items = ULM_ARRAY(int);
    g_autofree size_t *counts = g_new0(size_t, (size_t)ranks);
    for (int to = 0; to < ranks; to++) /* some pairs exchange nothing */
        for (; (int)counts[to] < (me + to + 1) % 3; counts[to]++)
            g_array_append_vals(items, &(int){10 * to + me}, 1);
    g_autoptr(GArray) received = ulm_deal(MPI_COMM_WORLD, items, counts), wanted = ULM_ARRAY(int);
    ulm_gather(MPI_COMM_WORLD, received);
    for (int to = 0; to < ranks; to++)
        for (int from = 0; from < ranks; from++)
            for (int i = 0; i < (from + to + 1) % 3; i++)
                g_array_append_vals(wanted, &(int){10 * to + from}, 1);
    cr_expect(me > 0 || (received->len == wanted->len &&
                         memcmp(received->data, wanted->data, wanted->len * sizeof(int)) == 0));
}

Test(collectives, the_queue_gives_each_job_to_one_team) {
    enum { FIRST = 2, END = 23 };
    for (int teams = 1; teams <= ulm_ranks(MPI_COMM_WORLD); teams++) {
        g_auto(ulm_team) team = ulm_team_join(MPI_COMM_WORLD, teams);
        double takers[END] = {0};
        ulm_queue queue = ulm_queue_open(&team, FIRST, END);
        for (size_t job = 0; ulm_queue_take(&queue, false, &job);) {
            takers[job] += 1.0 / ulm_ranks(team.comm);
            if (job % 2)
                ulm_queue_ask(&queue);
            ulm_queue_serve(&queue);
        }
        ulm_queue_close(&queue);
        ulm_sum(MPI_COMM_WORLD, takers, END);
        for (size_t job = 0; job < END; job++)
            expect_near(takers[job], job >= FIRST, 1e-12);
    }
}

Test(collectives, the_queue_ends_when_a_team_fails) {
    g_auto(ulm_team) team = ulm_team_join(MPI_COMM_WORLD, ulm_ranks(MPI_COMM_WORLD));
    for (int failing = 0; failing < team.count; failing++) {
        ulm_queue queue = ulm_queue_open(&team, 0, LONG_MAX); /* only the failure can end it */
        size_t taken = 0;
        for (size_t job = 0; ulm_queue_take(&queue, team.index == failing && taken > 0, &job);
             taken++)
            ulm_queue_serve(&queue);
        ulm_queue_close(&queue);
        cr_expect(team.index != failing || taken == 1);
    }
}
