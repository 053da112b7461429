// A kernel's arguments with their memory on the host, and how they get to a device and back.
#ifndef TOOLS_LIB_RUN_WORKLOAD_H
#define TOOLS_LIB_RUN_WORKLOAD_H

#include "tools/lib/run/device.h"

// The memory that a tensor lies in, with whatever surrounds it.
typedef struct Allocation {
  unsigned char *bytes;
  size_t size, offset;
} Allocation;

typedef struct Workload {
  Arena *arena;
  const Kernel *kernel;
  Diagnostics *diagnostics;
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

// Whether the kernel takes these shapes and scalars. The second also reports why not.
bool workload_is_taken(const Workload *workload);
bool workload_check(const Workload *workload);

// The same for a launch by this plan, on aligned addresses. It gives the index of the entry that
// would run, or -1 for an empty grid. launcher_message says why not.
bool workload_find_entry(const Workload *workload, const LaunchPlan *plan, bool reports,
                         int *entry);

void workload_place(Workload *workload, int parameter, Placement placement);
// Gives a dense tensor memory on a device alone, where it starts as whatever is there.
void workload_reserve(Workload *workload, int parameter);
Workload workload_copy(Arena *arena, const Workload *workload);

// Of all its tensors' elements.
double workload_bytes(const Workload *workload);

// A tensor's elements, counted in C order. A scalar has none.
int64_t workload_count(const Workload *workload, int parameter);
// In elements from the first, by the strides.
int64_t workload_offset(const Workload *workload, int parameter, int64_t index);
void *workload_address(const Workload *workload, int parameter, int64_t index);
double workload_read(const Workload *workload, int parameter, int64_t index);
void workload_write(const Workload *workload, int parameter, int64_t index, double value);

// The functions below return false after reporting a failure.

// Runs the reference evaluator on the workload's own memory.
bool workload_evaluate(const Workload *workload);

// A copy of a workload on a device.
typedef struct Resident {
  DeviceAddress *addresses;
  tilec_argument *arguments;
} Resident;

// Either way, workload_release frees the copy.
bool workload_upload(const Workload *workload, Device *device, Resident *resident);
// Starts the kernel on the copy, and gives the entry that it took, if the grid is not empty.
bool workload_start(const Workload *workload, const LaunchPlan *plan, Device *device,
                    const Resident *resident, const Entry **entry);
void workload_release(const Workload *workload, Device *device, Resident *resident);

// Runs the workload once on a device and brings every allocation back, giving the entry that ran,
// if any did.
bool workload_run(const Workload *workload, const LaunchPlan *plan, Device *device,
                  const Entry **entry);

#endif
