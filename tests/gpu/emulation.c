/* The GPU's table on the host, a thread at a time. The environment can make it misbehave:
 * GPU_BYTES limits its memory, GPU_BLOCKS the blocks that it ever finds room for, GPU_SKIPS names a
 * kernel that silently does nothing, and GPU_FAILS_AT counts the launches until it fails (0 for no
 * driver). */
#include "gpu/driver.h"

#include <cblas.h>
#include <complex.h>
#include <fftw3.h>
#include <glib.h>
#include <malloc.h>

static const char *failure;
static double bytes_left, blocks_left, launches_left;

static double setting(const char *name, double otherwise) {
    return g_getenv(name) ? g_ascii_strtod(g_getenv(name), NULL) : otherwise;
}

static bool runs(const char *kernel) {
    if (!failure && --launches_left == 0)
        failure = "it fell off the bus";
    return !failure && g_strcmp0(g_getenv("GPU_SKIPS"), kernel) != 0;
}

#define DEFINE_LAUNCH(name)                                                                        \
    static void launch_##name(size_t threads, const ulm_##name##_arguments *arguments) {           \
        for (size_t thread = runs(#name) ? threads : 0; thread-- > 0;)                             \
            ulm_##name##_thread(arguments, thread);                                                \
    }
ULM_GPU_KERNELS(DEFINE_LAUNCH)

static int open_gpu(int rank_on_node) {
    (void)rank_on_node;
    bytes_left = setting("GPU_BYTES", 1e10);
    blocks_left = setting("GPU_BLOCKS", 1e10);
    launches_left = setting("GPU_FAILS_AT", -1);
    failure = launches_left == 0 ? "there is no driver" : NULL;
    return 1;
}

static void close_gpu(void) {
}

static const char *name(void) {
    return "emulation";
}

static size_t free_bytes(void) {
    return (size_t)fmax(bytes_left, 0);
}

static const char *fault(void) {
    return failure;
}

static void *allocate(size_t bytes, bool needed) {
    if (!needed && --blocks_left < 0)
        return NULL;
    if (!failure && needed && (double)bytes > bytes_left)
        failure = "out of memory";
    void *memory = failure || (double)bytes > bytes_left ? NULL : g_malloc0(bytes);
    bytes_left -= (double)malloc_usable_size(memory);
    return memory;
}

static void release(void *memory) {
    bytes_left += (double)malloc_usable_size(memory);
    g_free(memory);
}

static void *pin(void *host, size_t bytes) {
    (void)bytes;
    return host;
}

static void unpin(void *host) {
    (void)host;
}

static void zero(void *memory, size_t bytes) {
    if (!failure)
        memset(memory, 0, bytes);
}

static void upload(void *to, const void *host, size_t bytes) {
    if (!failure && bytes > 0)
        memcpy(to, host, bytes);
}

static void download(void *host, const void *from, size_t bytes) {
    memset(host, 0, bytes);
    upload(host, from, bytes);
}

static void mind_slot(size_t slot) {
    g_assert(slot < ULM_GPU_SLOTS);
}

static void send_slot(size_t slot, void *to, const void *pinned, size_t bytes) {
    mind_slot(slot);
    upload(to, pinned, bytes);
}

typedef struct {
    int axes, lengths[3], batch, distance;
} shape;

static void *plan_transform(int axes, const int *lengths, size_t batch) {
    shape s = {axes, .batch = (int)batch, .distance = 1};
    for (int k = 0; k < axes; k++)
        s.distance *= s.lengths[k] = lengths[k];
    return g_memdup2(&s, sizeof s);
}

static void transform(void *planned, void *values, int sign) {
    const shape *s = planned;
    if (!runs("transform"))
        return;
    fftwf_plan plan =
        fftwf_plan_many_dft(s->axes, s->lengths, s->batch, values, NULL, 1, s->distance, values,
                            NULL, 1, s->distance, sign, FFTW_ESTIMATE);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
}

static enum CBLAS_TRANSPOSE form_of(const ulm_gpu_matrix *m) {
    return m->form == 'N' ? CblasNoTrans : m->form == 'T' ? CblasTrans : CblasConjTrans;
}

static float complex *member(const ulm_gpu_matrix *m, size_t index) {
    return (float complex *)m->values + index * m->step;
}

static void multiply(const ulm_gpu_product *p) {
    for (size_t i = runs("multiply") ? p->batch : 0; i-- > 0;)
        cblas_cgemm(CblasColMajor, form_of(&p->a), form_of(&p->b), (int)p->m, (int)p->n, (int)p->k,
                    &(float complex){p->alpha}, member(&p->a, i), (int)p->a.leading,
                    member(&p->b, i), (int)p->b.leading, &(float complex){p->beta},
                    member(&p->c, i), (int)p->c.leading);
}

static void add_gram(size_t frames, size_t count, const void *a, void *gram) {
    if (runs("add_gram"))
        cblas_zherk(CblasColMajor, CblasLower, CblasConjTrans, (int)frames, (int)count, 1, a,
                    (int)count, 1, gram, (int)frames);
}

const ulm_gpu_driver *ulm_gpu(void) {
#define LAUNCH_OF(name) launch_##name,
    static const ulm_gpu_driver emulation = {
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
        mind_slot,
        send_slot,
        mind_slot,
        plan_transform,
        transform,
        g_free,
        multiply,
        add_gram
    };
    return &emulation;
}
