/* The projections, as pictures. */
#include "report/page.h"

enum { DENSITY, SPEED, DIRECTION };

static bool has_area(const ulm_projection *view) {
    return view->size[0] > 1 && view->size[1] > 1;
}

static double speed_mm_s(const ulm_pixel *pixel) {
    return 1e-3 * pixel->speed_sum_um_s / pixel->crossings;
}

/* Over some of the pixels with a track. A few outliers must not darken the rest. */
static double full_scale(const ulm_projections *p, bool of_speed) {
    g_autoptr(GArray) values = ULM_ARRAY(double);
    for (const ulm_projection *view = p->views; view < p->views + 3; view++)
        for (size_t i = 0; has_area(view) && i < ulm_pixel_count(view); i++) {
            const ulm_pixel *pixel = &view->pixels[i];
            const double value = of_speed ? speed_mm_s(pixel) : pixel->crossings;
            if (pixel->crossings > 0 && isfinite(value))
                g_array_append_val(values, value);
        }
    return fmax(ulm_quantile(ULM_ITEMS(values, double), values->len, 0.99), 1);
}

ulm_colour_scale ulm_speed_scale(const ulm_projections *projections) {
    return (ulm_colour_scale){"Speed (mm/s)", &ulm_rainbow_colours, 0,
                              full_scale(projections, true)};
}

/* Black, in the window of the maps. Its pixels are released by show(). */
static ulm_picture picture_of(const ulm_page *page, const ulm_projections *p, int view,
                              const char *title, ulm_colour_scale scale) {
    const ulm_grid *map = &page->projections->grid;
    ulm_picture picture = {title, .scale = scale,
                           .pixels = g_malloc0(ulm_pixel_count(&p->views[view]))};
    for (int i = 0; i < 2; i++) {
        const int axis = picture.axes[i] = p->views[view].axes[i];
        picture.size[i] = p->views[view].size[i];
        picture.corner_m[i] = ulm_grid_at(&p->grid, axis, -0.5);
        picture.step_m[i] = p->grid.step_m[axis] * p->voxels_per_pixel;
        picture.window_m[i][0] = ulm_grid_at(map, axis, -0.5);
        picture.window_m[i][1] = ulm_grid_at(map, axis, map->size[axis] - 0.5);
    }
    return picture;
}

static void show(ulm_page *page, const char *kind, ulm_picture *picture, const char *caption) {
    g_autofree char *name =
        g_strdup_printf("%s-%c%c", kind, 'x' + picture->axes[0], 'x' + picture->axes[1]);
    ulm_page_picture(page, name, picture, caption);
    g_clear_pointer(&picture->pixels, g_free);
}

static void add_maps(ulm_page *page, int view, double top, ulm_colour_scale speeds) {
    const struct {
        const char *name, *title, *caption;
        ulm_colour_scale scale;
    } kinds[] = {
        [DENSITY] = {"density",
                     "Density",
                     "Tracks through each voxel, summed along the line of sight.",
                     {"Crossings", &ulm_heat_colours, 0, top, true}},
        [SPEED] = {"speed", "Speed", "The mean over those tracks; dimmer where there are few.",
                   speeds},
        [DIRECTION] = {"direction",
                       "Direction of flow",
                       "Red rises towards the probe, and blue runs away from it.",
                       {"Crossings: up ← → down", &ulm_up_down_colours, -top, top, true}},
    };
    const ulm_projection *from = &page->projections->views[view];
    for (int kind = DENSITY; kind <= DIRECTION; kind++) {
        ulm_picture picture =
            picture_of(page, page->projections, view, kinds[kind].title, kinds[kind].scale);
        picture.shaded = kind == SPEED;
        for (size_t i = 0; i < ulm_pixel_count(from); i++) {
            const ulm_pixel *pixel = &from->pixels[i];
            if (pixel->crossings == 0)
                continue;
            const double values[] = {pixel->crossings, speed_mm_s(pixel),
                                     copysign(pixel->crossings, pixel->downward)};
            picture.pixels[i] =
                ulm_picture_pixel(&picture, values[kind], sqrt(sqrt(pixel->crossings / top)));
        }
        show(page, kinds[kind].name, &picture, kinds[kind].caption);
    }
}

/* The greatest power along each line of sight, kept as `crossings`. No pixels if there is none. */
static ulm_status project_power(const ulm_stored_result *r, ulm_projections *p, ulm_error *err) {
    const ulm_grid *grid = &r->image_grid;
    if (grid->size[0] == 0)
        return ULM_OK;
    *p = ulm_projections_new(grid);
    g_auto(ulm_h5) image = H5Dopen2(r->file, ulm_image_names[ULM_POWER_DOPPLER], H5P_DEFAULT);
    const int rows = CLAMP((1 << 20) / grid->size[0], 1, grid->size[1]);
    g_autofree float *power = g_new(float, (size_t)rows *(size_t)grid->size[0]);
    for (int z = 0; z < grid->size[2]; z++)
        for (int y = 0; y < grid->size[1]; y += rows) {
            const int count = MIN(rows, grid->size[1] - y);
            if (ulm_h5_read_box(image, H5T_NATIVE_FLOAT, (hsize_t[]){(hsize_t)z, (hsize_t)y, 0},
                                (hsize_t[]){1, (hsize_t)count, (hsize_t)grid->size[0]}, power) < 0)
                return ulm_refuse(err, "cannot read the power Doppler image: %s", ulm_h5_cause());
            for (int i = 0; i < count * grid->size[0]; i++)
                for (ulm_projection *view = p->views; view < p->views + 3; view++) {
                    const int at[3] = {i % grid->size[0], y + i / grid->size[0], z};
                    double *most = &view->pixels[ulm_pixel_over(p, view, at)].crossings;
                    *most = power[i] > *most ? power[i] : *most;
                }
        }
    return ULM_OK;
}

static void add_power_doppler(ulm_page *page, const ulm_projections *p, int view) {
    const ulm_projection *from = &p->views[view];
    g_autoptr(GArray) powers = ULM_ARRAY(double);
    for (size_t i = 0; i < ulm_pixel_count(from); i++)
        g_array_append_val(powers, from->pixels[i].crossings);
    const double most = ulm_array_quantile(powers, 1);
    const double floor_db = 10 * log10(ulm_array_quantile(powers, 0.1) / most);
    ulm_picture picture = picture_of(
        page, p, view, "Power Doppler",
        (ulm_colour_scale){"Power (dB)", &ulm_heat_colours, fmin(fmax(floor_db, -40), -6), 0});
    for (size_t i = 0; i < ulm_pixel_count(from); i++)
        picture.pixels[i] =
            ulm_picture_pixel(&picture, 10 * log10(from->pixels[i].crossings / most), 1);
    show(page, "power-doppler", &picture,
         "The same echoes without localization: the most along the line of sight.");
}

void ulm_page_maps(ulm_page *page) {
    const char *const names[3] = {"Front (x, z)", "Side (y, z)", "From the probe (x, y)"};
    const ulm_projections *p = page->projections;
    const double top = full_scale(p, false);
    const ulm_colour_scale speeds = ulm_speed_scale(p);
    g_auto(ulm_projections) power = {0};
    if (page->status == ULM_OK)
        page->status = ulm_error_at(project_power(page->result, &power, page->err),
                                    page->job->result, page->err);
    for (int view = 0; view < 3; view++) {
        if (!has_area(&p->views[view]))
            continue;
        ulm_page_add(page, "<div class='view pictures' data-name='%s'>\n", names[view]);
        if (power.views[view].pixels)
            add_power_doppler(page, &power, view);
        add_maps(page, view, top, speeds);
        g_string_append(page->html, "</div>\n");
    }
}

double ulm_vessel_value(const ulm_drawn_vessel *v, int value) {
    return (double[]){2e6 * v->radius_m, v->pulsatility, v->correlation}[value];
}

ulm_colour_scale ulm_vessel_scale(const GArray *vessels, int value) {
    g_autoptr(GArray) known = ULM_ARRAY(double);
    for (guint i = 0; vessels && i < vessels->len; i++) {
        const double number = ulm_vessel_value(&g_array_index(vessels, ulm_drawn_vessel, i), value);
        g_array_append_vals(known, &number, isfinite(number) != 0);
    }
    const double top = fmax(ulm_array_quantile(known, 0.995), 0.1);
    return known->len == 0
               ? (ulm_colour_scale){0}
               : (ulm_colour_scale[]){
                     {"Diameter (µm)", &ulm_warm_colours, 0, top},
                     {"Pulsatility index", &ulm_rainbow_colours, 0, top},
                     {"Correlation with the stimulus", &ulm_blue_red_colours, -1, 1}}[value];
}

/* A disc of the vessel's width. Where two overlap, the greater value shows. */
static void stamp(ulm_picture *picture, const double centre_m[2], double radius_m, guint8 pixel) {
    const double radius = fmin(fmax(radius_m / picture->step_m[0], 0.71), 64);
    double centre[2];
    int span[2][2];
    for (int i = 0; i < 2; i++) {
        centre[i] = (centre_m[i] - picture->corner_m[i]) / picture->step_m[i] - 0.5;
        span[i][0] = (int)fmin(fmax(ceil(centre[i] - radius), 0), picture->size[i]);
        span[i][1] = (int)fmin(fmax(floor(centre[i] + radius), -1), picture->size[i] - 1);
    }
    for (int y = span[1][0]; y <= span[1][1]; y++)
        for (int x = span[0][0]; x <= span[0][1]; x++) {
            guint8 *there = &picture->pixels[y * picture->size[0] + x];
            if (ulm_square(x - centre[0]) + ulm_square(y - centre[1]) <= radius * radius)
                *there = MAX(*there, pixel);
        }
}

static void draw_vessels(ulm_picture *picture, const GArray *vessels, int value) {
    const ulm_drawn_vessel *all = ULM_ITEMS(vessels, ulm_drawn_vessel);
    for (guint i = 0; i < vessels->len; i++) {
        const ulm_drawn_vessel *to = &all[i], *from = to - (i > 0 && to[-1].segment == to->segment);
        const guint8 pixel = ulm_picture_pixel(picture, ulm_vessel_value(to, value), 1);
        double back_m[2];
        for (int k = 0; k < 2; k++)
            back_m[k] = from->position_m[picture->axes[k]] - to->position_m[picture->axes[k]];
        const int steps = 1 + (int)fmin(hypot(back_m[0], back_m[1]) / picture->step_m[0], 4096);
        for (int step = 0; step < steps; step++)
            stamp(picture,
                  (double[]){to->position_m[picture->axes[0]] + back_m[0] * step / steps,
                             to->position_m[picture->axes[1]] + back_m[1] * step / steps},
                  to->radius_m, pixel);
    }
}

void ulm_page_vessel_maps(ulm_page *page) {
    const char *const words[ULM_VESSEL_VALUES][3] = {
        {"diameter", "Vessel network", "The centre lines, each as wide as it was measured."},
        {"pulsatility", "Pulsatility",
         "The swing of the speed over a heartbeat, against its mean."},
        {"activation", "Activation", "How closely each vessel's flux follows the stimulus."}};
    int view = 0;
    while (view < 3 && !has_area(&page->projections->views[view]))
        view++;
    for (int value = 0; value < ULM_VESSEL_VALUES && view < 3; value++) {
        const ulm_colour_scale scale = ulm_vessel_scale(page->job->vessels, value);
        if (!scale.colours)
            continue;
        ulm_picture picture = picture_of(page, page->projections, view, words[value][1], scale);
        draw_vessels(&picture, page->job->vessels, value);
        show(page, words[value][0], &picture, words[value][2]);
    }
}
