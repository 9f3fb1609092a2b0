/* The GPU's table on CUDA, cuBLAS and cuFFT. */
#include "gpu/driver.h"

#include <cstdio>
#include <cublas_v2.h>
#include <cufft.h>
#include <initializer_list>

namespace {

constexpr unsigned BLOCK_THREADS = 128;

thread_local struct {
    char fault[200], name[256];
    cudaStream_t queue, uploads;
    cudaEvent_t sent[ULM_GPU_SLOTS], finished[ULM_GPU_SLOTS];
    cublasHandle_t blas;
} gpu;

void note(cudaError_t status) {
    if (status != cudaSuccess)
        snprintf(gpu.fault, sizeof gpu.fault, "%s", cudaGetErrorString(status));
}

void note(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        snprintf(gpu.fault, sizeof gpu.fault, "cuBLAS: %s", cublasGetStatusString(status));
}

void note(cufftResult status) {
    if (status != CUFFT_SUCCESS)
        snprintf(gpu.fault, sizeof gpu.fault, "cuFFT: error %d", status);
}

#define UNLESS_FAILED(call) (gpu.fault[0] ? (void)0 : note(call))

#define DEFINE_LAUNCH(name)                                                                        \
    __global__ void __launch_bounds__(BLOCK_THREADS)                                               \
        name##_kernel(size_t threads, const __grid_constant__ ulm_##name##_arguments arguments) {  \
        const size_t thread = blockIdx.x * size_t{BLOCK_THREADS} + threadIdx.x;                    \
        if (thread < threads)                                                                      \
            ulm_##name##_thread(&arguments, thread);                                               \
    }                                                                                              \
    void launch_##name(size_t threads, const ulm_##name##_arguments *arguments) {                  \
        if (gpu.fault[0] || threads == 0)                                                          \
            return;                                                                                \
        const auto blocks = unsigned((threads + BLOCK_THREADS - 1) / BLOCK_THREADS);               \
        name##_kernel<<<blocks, BLOCK_THREADS, 0, gpu.queue>>>(threads, *arguments);               \
        note(cudaGetLastError());                                                                  \
    }
ULM_GPU_KERNELS(DEFINE_LAUNCH)

int open_gpu(int rank_on_node) {
    int count = 0;
    cudaDeviceProp properties = {};
    gpu = {};
    UNLESS_FAILED(cudaGetDeviceCount(&count));
    UNLESS_FAILED(cudaSetDevice(rank_on_node % count));
    UNLESS_FAILED(cudaGetDeviceProperties(&properties, rank_on_node % count));
    snprintf(gpu.name, sizeof gpu.name, "%s", properties.name);
    UNLESS_FAILED(cudaStreamCreateWithFlags(&gpu.queue, cudaStreamNonBlocking));
    UNLESS_FAILED(cudaStreamCreateWithFlags(&gpu.uploads, cudaStreamNonBlocking));
    for (size_t slot = 0; slot < ULM_GPU_SLOTS; slot++) {
        UNLESS_FAILED(cudaEventCreateWithFlags(&gpu.sent[slot], cudaEventDisableTiming));
        UNLESS_FAILED(cudaEventCreateWithFlags(&gpu.finished[slot], cudaEventDisableTiming));
    }
    UNLESS_FAILED(cublasCreate(&gpu.blas));
    UNLESS_FAILED(cublasSetStream(gpu.blas, gpu.queue));
    return count;
}

void close_gpu() {
    if (gpu.blas)
        cublasDestroy(gpu.blas);
    for (size_t slot = 0; slot < ULM_GPU_SLOTS; slot++)
        for (cudaEvent_t event : {gpu.sent[slot], gpu.finished[slot]})
            if (event)
                cudaEventDestroy(event);
    for (cudaStream_t stream : {gpu.queue, gpu.uploads})
        if (stream)
            cudaStreamDestroy(stream);
    cudaGetLastError(); /* so that the next job starts clean */
    gpu = {};
}

const char *name() {
    return gpu.name;
}

size_t free_bytes() {
    size_t available = 0, total = 0;
    UNLESS_FAILED(cudaMemGetInfo(&available, &total));
    return available;
}

const char *fault() {
    UNLESS_FAILED(cudaStreamSynchronize(gpu.queue));
    return gpu.fault[0] ? gpu.fault : nullptr;
}

void zero(void *memory, size_t bytes) {
    UNLESS_FAILED(cudaMemsetAsync(memory, 0, bytes, gpu.queue));
}

void *allocate(size_t bytes, bool needed) {
    void *memory = nullptr;
    if (gpu.fault[0])
        return nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes + 1);
    if (status == cudaErrorMemoryAllocation && !needed) {
        cudaGetLastError();
        return nullptr;
    }
    note(status);
    zero(memory, bytes);
    return memory;
}

void release(void *memory) {
    cudaFree(memory);
}

void *pin(void *host, size_t bytes) {
    void *address = nullptr;
    UNLESS_FAILED(cudaHostRegister(host, bytes, cudaHostRegisterMapped));
    UNLESS_FAILED(cudaHostGetDevicePointer(&address, host, 0));
    return address;
}

void unpin(void *host) {
    cudaDeviceSynchronize();
    cudaHostUnregister(host);
}

void upload(void *to, const void *host, size_t bytes) {
    UNLESS_FAILED(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, gpu.queue));
    fault();
}

void download(void *host, const void *from, size_t bytes) {
    UNLESS_FAILED(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, gpu.queue));
    if (fault())
        memset(host, 0, bytes);
}

void claim(size_t slot) {
    UNLESS_FAILED(cudaEventSynchronize(gpu.finished[slot]));
}

void send(size_t slot, void *to, const void *pinned, size_t bytes) {
    UNLESS_FAILED(cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyHostToDevice, gpu.uploads));
    UNLESS_FAILED(cudaEventRecord(gpu.sent[slot], gpu.uploads));
    UNLESS_FAILED(cudaStreamWaitEvent(gpu.queue, gpu.sent[slot]));
}

void finish(size_t slot) {
    UNLESS_FAILED(cudaEventRecord(gpu.finished[slot], gpu.queue));
}

void *plan_transform(int axes, const int *lengths, size_t batch) {
    auto *plan = new cufftHandle{};
    UNLESS_FAILED(cufftPlanMany(plan, axes, const_cast<int *>(lengths), nullptr, 1, 0, nullptr, 1,
                                0, CUFFT_C2C, int(batch)));
    UNLESS_FAILED(cufftSetStream(*plan, gpu.queue));
    return plan;
}

void transform(void *plan, void *values, int sign) {
    auto *data = static_cast<cufftComplex *>(values);
    UNLESS_FAILED(cufftExecC2C(*static_cast<cufftHandle *>(plan), data, data, sign));
}

void free_transform(void *plan) {
    auto *handle = static_cast<cufftHandle *>(plan);
    if (*handle)
        cufftDestroy(*handle);
    delete handle;
}

cublasOperation_t operation(const ulm_gpu_matrix &matrix) {
    return matrix.form == 'N' ? CUBLAS_OP_N : matrix.form == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

void multiply(const ulm_gpu_product *p) {
    const cuComplex alpha = {p->alpha, 0}, beta = {p->beta, 0};
    UNLESS_FAILED(cublasCgemmStridedBatched_64(
        gpu.blas, operation(p->a), operation(p->b), p->m, p->n, p->k, &alpha,
        static_cast<cuComplex *>(p->a.values), p->a.leading, p->a.step,
        static_cast<cuComplex *>(p->b.values), p->b.leading, p->b.step, &beta,
        static_cast<cuComplex *>(p->c.values), p->c.leading, p->c.step, p->batch));
}

void add_gram(size_t frames, size_t count, const void *a, void *gram) {
    const double one = 1;
    UNLESS_FAILED(cublasZherk_64(gpu.blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C, frames, count, &one,
                                 static_cast<const cuDoubleComplex *>(a), count, &one,
                                 static_cast<cuDoubleComplex *>(gram), frames));
}

} // namespace

const ulm_gpu_driver *ulm_gpu(void) {
#define LAUNCH_OF(name) launch_##name,
    static const ulm_gpu_driver cuda = {
        ULM_GPU_KERNELS(LAUNCH_OF) open_gpu,
        close_gpu,
        name,
        free_bytes,
        fault,
        allocate,
        release,
        pin,
        unpin,
        zero,
        upload,
        download,
        claim,
        send,
        finish,
        plan_transform,
        transform,
        free_transform,
        multiply,
        add_gram
    };
    return &cuda;
}
