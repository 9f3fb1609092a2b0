/* Beamformed blocks in MAT files, as Open-3DULM, PALA and Verasonics save them: IQ beside PData.
 * PData.Size has no fixed order, so the axes are found by matching it to the array. */
#include "readers/format.h"

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    return ulm_is_matlab(file) && ulm_container_has(file, "PData") &&
           (stated->variables ? !stated->variables[1] : ulm_container_has(file, "IQ"));
}

static bool has_shape(const ulm_array *array, int rank, const double *shape) {
    bool same = array->rank == rank || array->rank == rank + 1;
    for (int k = 0; same && k < rank; k++)
        same = (double)array->size[array->rank - 1 - k] == shape[k];
    return same;
}

/* NULL if more than one writer, or none, would have saved this. */
static const char *find_axes(const ulm_array *array, ulm_mat *pdata) {
    double size[3];
    ULM_EACH_AXIS (k)
        size[k] = ulm_mat_number(ulm_mat_field(pdata, 0, "Size"), (size_t)k, 1);
    if (size[2] == 1 && has_shape(array, 2, size))
        return "z x frame";
    const bool as_open_3dulm = has_shape(array, 3, (double[]){size[2], size[0], size[1]});
    const bool as_verasonics = has_shape(array, 3, size);
    if (as_verasonics && size[2] == 1)
        return "z x y frame";
    if (as_verasonics && !as_open_3dulm)
        return ulm_mat_number(ulm_mat_field(pdata, 0, "Origin"), ULM_Y, 0) > 0 ? "y x z frame"
                                                                               : NULL;
    return as_open_3dulm && !as_verasonics ? "z x y frame" : NULL;
}

static double wavelength_in(ulm_container *file, const ulm_stated *stated) {
    ulm_mat *parameters = ulm_mat_field(ulm_container_variable(file, "Resource"), 0, "Parameters");
    const double speed_m_s =
        isnan(stated->sound_speed_m_s)
            ? ulm_mat_scalar(parameters, 0, "speedOfSound", ULM_USUAL_SOUND_SPEED)
            : stated->sound_speed_m_s;
    const double by_probe_mhz =
        ulm_mat_scalar(ulm_container_variable(file, "Trans"), 0, "frequency", NAN);
    return ulm_positive_or_nan(
        speed_m_s / 1e6 /
        ulm_mat_scalar(ulm_container_variable(file, "UF"), 0, "TwFreq", by_probe_mhz));
}

static ulm_status open_block(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    ulm_container *file = &recording->container;
    ulm_mat *pdata = ulm_container_variable(file, "PData");
    ULM_TRY(ulm_add_layout(recording, ulm_stated_variable(stated, "IQ"), err));
    const ulm_layout *layout = ulm_layout_of(recording, 0);
    ULM_TRY(ulm_open_plain(recording, stated, find_axes(layout->array, pdata), err));
    recording->wavelength_m = wavelength_in(file, stated);
    recording->frame_rate_hz =
        ulm_mat_scalar(ulm_container_variable(file, "UF"), 0, "FrameRateUF", NAN);
    recording->grid_in_wavelengths = true;
    ulm_grid *grid = &recording->grid;
    ULM_EACH_AXIS (k) {
        grid->step_m[k] = ulm_mat_number(ulm_mat_field(pdata, 0, "PDelta"), (size_t)k, NAN);
        grid->origin_m[k] = ulm_mat_number(ulm_mat_field(pdata, 0, "Origin"), (size_t)k, 0);
    }
    /* Verasonics' rows run down from an origin at +y. */
    const bool y_is_rows =
        grid->size[ULM_Y] > 1 && layout->axes[ULM_Y].stored == layout->array->rank - 1;
    grid->step_m[ULM_Y] *= y_is_rows && grid->origin_m[ULM_Y] > 0 ? -1 : 1;
    return ULM_OK;
}

const ulm_format ulm_block_format = {"MAT volumes with PData", recognizes, open_block};
