// A kernel's arguments with their memory on the host.
#ifndef TOOLS_LIB_RUN_WORKLOAD_H
#define TOOLS_LIB_RUN_WORKLOAD_H

#include "backends/host/launcher/launcher.h"
#include "backends/host/tables.h"
#include "ir/evaluate.h"
#include "tools/lib/call/task.h"

// The memory that a tensor lies in, with whatever surrounds it.
typedef struct Allocation {
  unsigned char *bytes;
  size_t size, offset;
} Allocation;

typedef struct Workload {
  Arena *arena;
  const Kernel *kernel;
  const Source *source;
  Argument *arguments;     // By parameter,
  Allocation *allocations; // as are these.
} Workload;

// Where a tensor lies in its allocation, in bytes. Zeros make it dense and alone.
typedef struct Placement {
  int before, after;
  int stride_unit; // Strides are padded to a multiple of this,
  int gap_units;   // or, if this is odd, to an odd multiple that leaves as many after each row.
  int filler;      // Each byte's first value.
} Placement;

// The shapes and scalars that follow from `sizes`, with dense strides and no memory yet.
Workload workload_new(Arena *arena, const Source *source, const Kernel *kernel,
                      const double *sizes);

// With no addresses yet.
tilec_argument *workload_launcher_arguments(const Workload *workload);

// Whether the kernel takes these shapes and scalars. If not, the second fails the task.
bool workload_is_taken(const Workload *workload);
bool workload_check(Task *task, const Workload *workload);

// The same for a launch by this plan, on aligned addresses. The first gives the plan that would
// run on so many SMs, from the entry that would on, or zeros for an empty grid; or else
// launcher_message says why none would.
bool workload_choose(const Workload *workload, const LaunchPlan *plan, int sm_count,
                     LaunchPlan *chosen);
bool workload_check_launch(Task *task, const Workload *workload, const LaunchPlan *plan);

// Fails the task with the launcher's message, at the place in the source that `call` does not suit.
bool workload_report_refusal(Task *task, const Workload *workload, const LauncherCall *call);

void workload_place(Workload *workload, int parameter, Placement placement);
// Gives a dense tensor memory on a device alone, where it starts as whatever is there.
void workload_reserve(Workload *workload, int parameter);
Workload workload_copy(Arena *arena, const Workload *workload);

// The same memory, with each transposed view's axes in their order there. So rows are contiguous.
Workload workload_as_stored(const Workload *workload);

// Of all its tensors' elements.
double workload_bytes(const Workload *workload);

// A tensor's elements, counted in C order. A scalar has none.
int64_t workload_count(const Workload *workload, int parameter);
// In elements from the first, by the strides.
int64_t workload_offset(const Workload *workload, int parameter, int64_t index);
void *workload_address(const Workload *workload, int parameter, int64_t index);
uint64_t workload_read_bits(const Workload *workload, int parameter, int64_t index);
void workload_write_bits(const Workload *workload, int parameter, int64_t index, uint64_t bits);
double workload_read(const Workload *workload, int parameter, int64_t index);
void workload_write(const Workload *workload, int parameter, int64_t index, double value);

#endif
