#include "kernels/vector/vector.h"

#define QUOTED(isa) #isa
#define NAME_OF(isa) QUOTED(isa)
#define ENTRY(kernel) .kernel = KERNEL(kernel),

extern const ulm_kernels KERNEL(kernels);
const ulm_kernels KERNEL(kernels) = {.name = NAME_OF(ULM_ISA), EACH_KERNEL(ENTRY)};
