#include "storage/frames_file.h"

#include "base/files.h"
#include "parallel/world.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static ulm_status reserve(const char *path, ulm_error *err) {
    const int descriptor = open(path, O_WRONLY);
    if (descriptor < 0)
        return ulm_fail(err, "cannot write: %s", g_strerror(errno));
    /* Not posix_fallocate(), which writes the whole file where the call is not supported. */
    const int failure = fallocate(descriptor, 0, 0, lseek(descriptor, 0, SEEK_END)) ? errno : 0;
    close(descriptor);
    return failure && failure != EOPNOTSUPP ? ulm_fail(err, "cannot write: %s", g_strerror(failure))
                                            : ULM_OK;
}

static ulm_status prepare(const char *draft, ulm_h5_filler *lay_out, const void *context,
                          ulm_error *err) {
    ulm_h5 file = H5I_INVALID_HID;
    g_autofree char *folder = g_path_get_dirname(draft);
    if (ulm_h5_create(draft, &file, err) != ULM_OK)
        return access(folder, W_OK) == 0 ? ULM_EFAILED : ULM_EINPUT;
    ULM_TRY(ulm_h5_finish(&file, lay_out(file, context, err), err));
    return reserve(draft, err);
}

ulm_status ulm_frames_file_open(MPI_Comm comm, const char *path, ulm_h5_filler *lay_out,
                                const void *context, ulm_frames_file *file, ulm_error *err) {
    *file = (ulm_frames_file){comm, g_strdup(path), ulm_draft_path(path), H5I_INVALID_HID};
    ulm_broadcast_text(comm, &file->draft);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return ulm_refuse(err, "%s: is a folder; name a file", path);
    const ulm_status prepared =
        ulm_rank(comm) == 0 ? prepare(file->draft, lay_out, context, err) : ULM_OK;
    ULM_TRY(ulm_error_at(ulm_agree(comm, prepared, err), path, err));
    g_auto(ulm_h5) access = H5Pcreate(H5P_FILE_ACCESS);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5Pset_fapl_mpio(access, comm, MPI_INFO_NULL);
    /* ROMIO takes what stands before a colon for the name of a file system. */
    g_autofree char *name = g_strconcat(strchr(file->draft, ':') ? "ufs:" : "", file->draft, NULL);
    file->file = H5Fopen(name, H5F_ACC_RDWR, access);
    return ulm_error_at(ulm_agree(comm, ulm_h5_written(file->file, err), err), path, err);
}

ulm_status ulm_frames_file_write(const ulm_frames_file *file, const char *dataset, size_t first,
                                 size_t count, const void *data, ulm_error *err) {
    ulm_h5_shape shape = ulm_h5_shape_of(file->file, dataset);
    g_auto(ulm_h5) opened = H5Dopen2(file->file, dataset, H5P_DEFAULT), type = H5Dget_type(opened);
    const hsize_t start[H5S_MAX_RANK] = {first};
    shape.size[0] = count;
    const herr_t result = ulm_h5_write_box(opened, type, start, shape.size, data);
    return ulm_error_at(ulm_h5_written(result, err), file->path, err);
}

ulm_status ulm_frames_file_leave_to_rank_zero(ulm_frames_file *file, ulm_error *err) {
    ULM_SPEND_ON(ULM_STORING);
    const herr_t flushed = H5Fflush(file->file, H5F_SCOPE_LOCAL); /* from every node's cache */
    ULM_TRY(
        ulm_agree(file->comm, ulm_h5_finish(&file->file, ulm_h5_written(flushed, err), err), err));
    file->left = true;
    return ulm_agree(
        file->comm,
        ulm_rank(file->comm) == 0 ? ulm_h5_reopen(file->draft, &file->file, err) : ULM_OK, err);
}

ulm_status ulm_frames_file_close(ulm_frames_file *file, ulm_status status, ulm_error *err) {
    status = ulm_agree(file->comm, ulm_h5_finish(&file->file, status, err), err);
    if (ulm_rank(file->comm) == 0)
        status = file->left && status == ULM_OK
                     ? ulm_h5_publish(&file->file, file->draft, file->path, status, err)
                     : ulm_publish(file->draft, file->path, status, err);
    g_free(file->path);
    g_free(file->draft);
    return ulm_agree(file->comm, status, err);
}
