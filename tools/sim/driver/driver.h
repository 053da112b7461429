// The simulated driver's state. Every entry point holds one lock from `driver_enter` to
// `driver_leave`, and all work is done by the time a call returns.
#ifndef TOOLS_SIM_DRIVER_DRIVER_H
#define TOOLS_SIM_DRIVER_DRIVER_H

#include "tools/sim/driver/cuda_types.h"

#include "isa/ptx/assembler.h"
#include "isa/targets/hardware.h"
#include "isa/targets/releases.h"
#include "tools/sim/driver/client.h"
#include "tools/sim/driver/cuda_functions.h"
#include "tools/sim/machine/launch.h"

// The start of every object that the API hands out. A context keeps a list of its own, so that a
// stale handle is refused without being read.
typedef struct Handle {
  struct Handle *next;
  enum {
    HANDLE_CONTEXT,
    HANDLE_MODULE,
    HANDLE_FUNCTION,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_GRAPH,
    HANDLE_RUNNABLE_GRAPH,
    HANDLE_LIBRARY,
    HANDLE_KERNEL,
    HANDLE_PHYSICAL_MEMORY
  } kind;
} Handle;

typedef struct Capture {
  CUstream stream;
  CUgraph graph; // Null unless a stream is being captured.
  bool is_spoilt;
} Capture;

enum { LIMIT_COUNT = CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1 };

typedef struct CUctx_st {
  Handle handle;
  CUdevice device;
  unsigned long long id; // Never used again, not even by a primary context that comes back to life.
  bool is_alive;
  CUresult failure; // A failed launch spoils its context for good.
  Memory memory;
  Handle *handles;
  Capture capture;
  double predicted_seconds; // Of all its work so far, with timing on.
  struct Memo *memos;       // See timing.c.
  int memo_count;
  // These are kept for the program to read back. They bear on nothing that is simulated.
  unsigned flags;
  CUfunc_cache cache_preference;
  size_t limits[LIMIT_COUNT];
} Context;

// What a program may set.
typedef struct FunctionAttributes {
  int dynamic_shared_limit, carveout, cluster_policy;
  unsigned cluster[3]; // Zero unless required.
  bool allows_large_clusters;
} FunctionAttributes;

typedef struct CUfunc_st {
  Handle handle;
  CUmodule module;
  const Kernel *kernel;
  const Target *target;
  FunctionAttributes attributes;
  unsigned overridden; // A bit for each attribute that cuKernelSetAttribute no longer reaches.
  bool is_assembled;   // Whether ptxas has been asked for the following, which only timing needs.
  Assembly assembly;
} Function;

typedef struct Device {
  const Target *gpu;
  const Card *card;
  Context primary;
  int primary_references;
} Device;

enum { MAX_DEVICES = 16 };

typedef struct Driver {
  pthread_mutex_t lock;
  bool is_initialised;
  Device devices[MAX_DEVICES];
  int device_count;
  const Target *gpu; // Of the device or the context that the call in progress entered.
  const Card *card;  // Likewise.
  Settings settings;
  unsigned long long last_context_id;
  Handle *contexts; // Those from cuCtxCreate.
  Handle *handles;  // What belongs to no context: libraries, their kernels and physical memory.
  Statistics statistics;
  SimTiming chosen_timing; // By tilecSimSetTiming; TIMING_OFF leaves it to the settings.
  SimClient client;        // By tilecSimSetClient.
} Driver;

extern Driver driver;

// These take the lock whatever they return. The last also wants a sound current context.
CUresult driver_enter(void);
CUresult driver_enter_device(CUdevice device);
CUresult driver_enter_context(Context **context);
CUresult driver_leave(CUresult status);

// Standard error, or the client's stream.
FILE *driver_log(void);

// Says in the log why a call is refused, which a status alone would not.
PRINTF_LIKE(2) CUresult driver_refuse(CUresult status, const char *format, ...);

// Makes `tilec sim` fail, whatever the program goes on to do.
void driver_record_failure(const char *what);

const Release *driver_release(void); // The newest that tilec knows.
int driver_multiprocessors(void);
SimTiming driver_timing(void);

// The living context after `previous`, or the first if that is null. Null after the last.
Context *context_next(const Context *previous);
CUresult context_check(const Context *context);
void context_clear(Context *context);
void context_reset_settings(Context *context);
CUresult context_check_flags(unsigned flags);

void handle_add(Handle **list, Handle *handle, int kind);
bool handle_is_in(const Handle *list, const void *handle, int kind);
void handle_remove(Handle **list, const Handle *handle);

// Takes and releases the lock.
CUresult handle_destroy(void *handle, int kind);

static inline bool capture_takes(const Context *context, CUstream stream) {
  return context->capture.graph && context->capture.stream == stream;
}

CUresult capture_add(Context *context, Function *function, const Launch *launch);
// Spoils the capture, if there is one, and says that `what` happened during it.
CUresult capture_forbids(Context *context, const char *what);

// Whether work that cannot be captured may go to the stream.
CUresult stream_check(Context *context, CUstream stream);
// Takes the lock as driver_enter_context does, and checks the stream.
CUresult stream_enter(Context **context, CUstream stream);

// Gives the context's memory what is now mapped for its device.
CUresult mappings_show(Context *context);
bool is_reserved_address(CUdeviceptr address); // By cuMemAddressReserve.

// Takes the lock, as driver_enter does. A library's kernel becomes its function in the context.
CUresult function_enter_launch(Context **context, Function **function);
CUresult function_get_attribute(const Function *function, CUfunction_attribute attribute,
                                int *value);
CUresult function_set_attribute(Function *function, CUfunction_attribute attribute, int value);
CUresult function_describe_parameter(const Function *function, size_t index, size_t *offset,
                                     size_t *bytes);
int function_most_threads(const Function *function);
// Reads a launch's sizes and attributes, and checks its cluster against the function.
CUresult function_configure(const Function *function, const CUlaunchConfig *config, Launch *launch);
// As on a GPU, the launch itself succeeds, and the calls after it report what went wrong.
void function_run(Context *context, Function *function, Launch *launch);
// The shared memory that a kernel takes before any dynamic part.
int function_fixed_shared(const Kernel *kernel);
// False, with `sizes` untouched, if the entry has no such directive. Sizes that it omits are 1.
bool function_read_sizes(const PtxFunction *entry, const char *directive, unsigned sizes[3]);

static inline double volume(const unsigned sizes[3]) {
  return (double)sizes[0] * sizes[1] * sizes[2];
}

enum { DEVICE_GIBIBYTES = 80 };
static const uint64_t device_bytes = (uint64_t)DEVICE_GIBIBYTES << 30;

#endif
