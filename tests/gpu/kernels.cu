/* Checks the GPU's delay-and-sum, transform and products against their definitions, and times the
 * sum. It needs nothing but CUDA:
 *
 *     nvcc -O3 -arch=native -Isrc tests/gpu/kernels.cu src/gpu/cuda.cu -lcublas -lcufft -o kernels
 */
#include "gpu/driver.h"

#include <algorithm>
#include <chrono>
#include <complex>
#include <cstdio>
#include <random>
#include <vector>

namespace {

using value = std::complex<float>;
using exact = std::complex<double>;
const ulm_gpu_driver &gpu = *ulm_gpu();
bool all_passed = true;

template <class T> T *send(const std::vector<T> &host) {
    void *sent = gpu.allocate(host.size() * sizeof(T), true);
    gpu.upload(sent, host.data(), host.size() * sizeof(T));
    return static_cast<T *>(sent);
}

template <class T> std::vector<T> fetch(const T *sent, size_t count) {
    std::vector<T> host(count);
    gpu.download(host.data(), sent, count * sizeof(T));
    return host;
}

std::vector<value> noise(size_t count) {
    static std::minstd_rand random(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<value> values(count);
    for (value &v : values)
        v = {uniform(random), uniform(random)};
    return values;
}

/* Compares some hundreds of the values with what `expected` gives for their index. */
template <class T, class F> void check(const char *what, const std::vector<T> &found, F expected) {
    double energy = 0, difference = 0;
    for (size_t i = 0; i < found.size(); i += found.size() / 499 + 1) {
        const exact right = expected(i);
        energy += norm(right);
        difference += norm(right - exact(found[i]));
    }
    const double error = sqrt(difference / energy);
    printf("%s: %s, relative error %.1e\n", what, error < 1e-4 ? "ok" : "WRONG", error);
    all_passed &= error < 1e-4;
}

/* A 32 x 32 probe of 1.5 wavelengths' pitch over a cube of half-wavelength voxels. Lengths are in
 * samples, of which a wavelength has two. */
void sum_a_plane_wave(uint32_t edge) {
    const size_t frames = 4 * ULM_LONG_SUM_TWINS, elements = 1024, voxels = edge * edge * edge;
    const ulm_das_setup setup = {1.05F, 0, 0.5F, int(2.2 * edge) + 20};
    const size_t trace = frames * setup.n_samples;
    const std::vector<value> samples = noise(elements * trace);
    const value *sent = send(samples);
    std::vector<ulm_receiver> receivers;
    for (size_t e = 0; e < elements; e++)
        receivers.push_back(
            {{3.0F * (e % 32) - 46.5F, 3.0F * (e / 32) - 46.5F}, {}, sent + e * trace});
    std::vector<float> across, depths;
    for (uint32_t i = 0; i < edge; i++) {
        across.push_back(i - edge / 2.0F);
        depths.push_back(i + 60.0F);
    }
    std::vector<ulm_lit_voxel> lit;
    for (uint32_t i = 0; i < voxels; i++)
        lit.push_back({i, depths[i / edge / edge] - 119.7F});
    const auto tile = [=](const ulm_lit_voxel &v) {
        return (v.index / edge / edge / 4 * edge + v.index / edge % edge / 4) * edge +
               v.index % edge / 8;
    };
    std::stable_sort(lit.begin(), lit.end(), [&](auto &a, auto &b) { return tile(a) < tile(b); });
    value *out = send(std::vector<value>(frames * voxels));
    const ulm_long_sum_arguments sum = {setup,
                                        {(ulm_pair *)out,
                                         {send(across), send(across), send(depths)},
                                         {edge, edge, edge},
                                         voxels,
                                         1},
                                        send(lit),
                                        send(receivers),
                                        voxels,
                                        elements,
                                        send(std::vector<float>{1}),
                                        1};
    gpu.long_sum(2 * voxels, &sum);

    double terms = 0, spots = 0;
    check("delay-and-sum", fetch(out, frames * voxels), [&](size_t i) {
        const size_t f = i / voxels;
        const float x = across[i % edge], y = across[i / edge % edge],
                    z = depths[i % voxels / edge / edge];
        exact total = 0;
        spots++;
        for (size_t e = 0; e < elements; e++) {
            const float dx = fabsf(x - receivers[e].position[0]),
                        dy = fabsf(y - receivers[e].position[1]);
            const double echo = (z - 119.7F) + std::hypot<double>(dx, dy, z),
                         late = echo - floor(echo);
            if (2 * setup.f_number * std::max(dx, dy) > z || echo >= setup.n_samples - 1)
                continue;
            const value *at =
                &samples[e * trace + 2 * (f / 2 * setup.n_samples + size_t(echo)) + f % 2];
            total +=
                ((1 - late) * exact(at[0]) + late * exact(at[2])) * std::polar(1.0, M_PI * echo);
            terms++;
        }
        return total;
    });
    const int repeats = 10;
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; i++)
        gpu.long_sum(2 * voxels, &sum);
    gpu.fault();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    printf("  %u^3 voxels: %.3g voxel-element-frames a second, within the aperture\n", edge,
           repeats * terms / spots * voxels * frames / took.count());
}

void transform_and_multiply() {
    const int rows = 60, columns = 24;
    const std::vector<value> a = noise(rows * columns);
    const auto inner = [&](size_t i) {
        exact total = 0;
        for (size_t r = 0; r < rows; r++)
            total += conj(exact(a[i % columns * rows + r])) * exact(a[i / columns * rows + r]);
        return total;
    };
    value *sent = send(a), *product = send(std::vector<value>(columns * columns));
    const ulm_gpu_product p = {columns,
                               columns,
                               rows,
                               1,
                               1,
                               0,
                               {sent, 'C', rows},
                               {sent, 'N', rows},
                               {product, 'N', columns}};
    gpu.multiply(&p);
    check("product", fetch(product, columns * columns), inner);
    exact *gram = send(std::vector<exact>(columns * columns));
    gpu.add_gram(columns, rows, send(std::vector<exact>(a.begin(), a.end())), gram);
    check("Gram matrix", fetch(gram, columns * columns),
          [&](size_t i) { return i % columns >= i / columns ? inner(i) : 0; });
    void *plan = gpu.plan_transform(1, &rows, columns);
    gpu.transform(plan, sent, -1);
    check("transform", fetch(sent, a.size()), [&](size_t i) {
        exact total = 0;
        for (size_t r = 0; r < rows; r++)
            total +=
                exact(a[i / rows * rows + r]) * std::polar(1.0, -2 * M_PI * r * (i % rows) / rows);
        return total;
    });
    gpu.free_transform(plan);
}

} // namespace

int main() {
    gpu.open(0);
    if (!gpu.fault()) {
        puts(gpu.name());
        transform_and_multiply();
        for (uint32_t edge : {61, 96})
            sum_a_plane_wave(edge);
    }
    if (gpu.fault())
        fprintf(stderr, "the GPU failed: %s\n", gpu.fault());
    return gpu.fault() || !all_passed;
}
