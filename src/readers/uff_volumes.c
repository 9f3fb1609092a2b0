/* Reads USTB's UFF beamformed data, whose pixels must make a regular grid. */
#include "readers/uff.h"

static const char class[] = "uff.beamformed_data";

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    return ulm_uff_has(file, stated, class);
}

/* One coordinate, given for each pixel or just along its axis. Finds how many pixels pass between
 * its steps, and how many values it takes. */
static ulm_status read_coordinate(hid_t scan, const char *name, size_t pixels, int k,
                                  ulm_axis *axis, ulm_grid *grid, ulm_error *err) {
    g_auto(ulm_rows) all = {0};
    ULM_TRY(ulm_error_at(ulm_h5_read_all(scan, name, pixels, &all, err), "scan", err));
    const double *at_m = all.values, tolerance_m = 2e-7;
    size_t step = 1, count = 1;
    while (step < all.count && fabs(at_m[step] - at_m[0]) < tolerance_m)
        step++;
    while (count * step < all.count && fabs(at_m[count * step] - at_m[0]) >= tolerance_m)
        count++;
    *axis = (ulm_axis){.count = count, .step = count > 1 ? step : 0};
    grid->origin_m[k] = at_m[0];
    grid->step_m[k] = (at_m[(count - 1) * step] - at_m[0]) / (double)MAX(count - 1, 1);
    for (size_t i = 0; i < all.count; i++) {
        const size_t index = i / step % count;
        if (!(fabs(at_m[i] - ulm_grid_at(grid, k, (double)index)) <=
              0.01 * fabs(grid->step_m[k]) + tolerance_m))
            return ulm_refuse(err, "scan/%s is not a regular grid", name);
    }
    return ULM_OK;
}

static ulm_status read_scan(hid_t scan, size_t pixels, ulm_axis axes[3], ulm_grid *grid,
                            ulm_error *err) {
    const bool by_axis = ulm_h5_has(scan, "x_axis") && ulm_h5_has(scan, "z_axis");
    const char *const names[2][3] = {{"x", "y", "z"}, {"x_axis", "y_axis", "z_axis"}};
    ULM_EACH_AXIS (k) {
        axes[k] = (ulm_axis){.count = 1};
        if (k != ULM_Y || ulm_h5_has(scan, names[by_axis][k]))
            ULM_TRY(read_coordinate(scan, names[by_axis][k], pixels, k, &axes[k], grid, err));
    }
    if (by_axis) { /* z runs fastest, then x, then y */
        axes[ULM_X].step *= axes[ULM_Z].count;
        axes[ULM_Y].step *= axes[ULM_Z].count * axes[ULM_X].count;
    }
    return ULM_OK;
}

static ulm_status open_volumes(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    g_auto(ulm_h5) data = H5I_INVALID_HID;
    ULM_TRY(ulm_uff_open_data(recording, stated, class, &data, err));
    g_auto(ulm_h5) scan = H5Gopen2(data, "scan", H5P_DEFAULT);
    ulm_layout *layout = ulm_layout_of(recording, 0);
    const ulm_array *array = layout->array;
    const int last = array->rank - 1;
    for (int role = 0; role < ULM_ROLES; role++)
        layout->axes[role].count = 1;
    ULM_TRY(read_scan(scan, MIN(MAX(array->size[0], array->size[last]), (size_t)1 << 27),
                      layout->axes, &recording->grid, err));
    const size_t pixels = layout->axes[0].count * layout->axes[1].count * layout->axes[2].count;
    /* MATLAB stores (frame, wave, channel, pixel), and pyuff_ustb the reverse. */
    const int pixel_axis = array->size[last] == pixels ? last : 0;
    bool compounded = array->size[pixel_axis] == pixels;
    for (int k = 1; k < last; k++)
        compounded &= array->size[k] == 1;
    if (!compounded)
        return ulm_refuse(err,
                          "data must hold the scan's %zu pixels for each frame, with its waves "
                          "and channels summed",
                          pixels);
    ULM_EACH_AXIS (k)
        layout->axes[k].stored = pixel_axis;
    if (last > 0)
        layout->axes[ULM_FRAME] = (ulm_axis){array->size[last - pixel_axis], last - pixel_axis, 1};
    /* Its frame_rate is for playing videos, and is not the recording's. */
    const double frequency_hz = ulm_h5_number_or(
        data, "pulse/center_frequency", ulm_h5_number_or(data, "modulation_frequency", NAN));
    recording->wavelength_m = ulm_positive_or_nan(
        (isnan(stated->sound_speed_m_s) ? ULM_USUAL_SOUND_SPEED : stated->sound_speed_m_s) /
        frequency_hz);
    return ulm_take_layout(recording, NULL, err);
}

const ulm_format ulm_uff_volumes_format = {"UFF beamformed data", recognizes, open_volumes};
