#include "base/files.h"
#include "support/testing.h"

#include <glib/gstdio.h>
#include <utime.h>

static char *put(const char *root, const char *name, const char *text) {
    char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    cr_assert(g_mkdir_with_parents(folder, 0700) == 0 && g_file_set_contents(path, text, -1, NULL));
    return path;
}

static void remove_all(const char *root) {
    cr_expect(g_spawn_sync(NULL, (char *[]){"rm", "-r", (char *)root, NULL}, NULL,
                           G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL));
}

Test(limits, the_least_of_the_control_groups_above_counts) {
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_free(put(root, "job/memory.max", "4000000000\n"));
    g_free(put(root, "job/step/memory.max", "max\n"));
    g_free(put(root, "memory/memory.limit_in_bytes", "9000000000\n"));
    g_free(put(root, "memory/job/memory.limit_in_bytes", "3000000000\n"));
    expect_near(ulm_cgroup_bytes("0::/job/step/task\n", root), 4e9, 0);
    expect_near(ulm_cgroup_bytes("5:cpu:/job\n4:memory:/job/step\n0::/\n", root), 3e9, 0);
    expect_near(ulm_cgroup_bytes("4:memory:/outside/a/container\n", root), 9e9, 0);
    cr_expect(isinf(ulm_cgroup_bytes("0::/\n", root)));
    remove_all(root);
}

Test(limits, only_drafts_that_were_abandoned_are_removed) {
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    g_autofree char *old = put(root, "result.h5.0123abcd.partial", "");
    g_autofree char *live = put(root, "result.h5.4567abcd.partial", "");
    g_autofree char *users = put(root, "thesis.partial", "");
    g_utime(old, &(struct utimbuf){1, 1});
    g_utime(users, &(struct utimbuf){1, 1});
    ulm_remove_old_drafts(root);
    cr_expect(g_access(old, 0) != 0 && g_access(live, 0) == 0 && g_access(users, 0) == 0);
    remove_all(root);
}
