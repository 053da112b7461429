// The launcher: from a plan and a call's arguments to a launch. The tilec program and its library
// compile these files and a generated launcher holds their text, so they are both C99 and C++.
#ifndef BACKENDS_HOST_LAUNCHER_LAUNCHER_H
#define BACKENDS_HOST_LAUNCHER_LAUNCHER_H

#include "backends/host/launcher/driver.h"
#include "backends/host/launcher/plan.h"

#include <pthread.h>

// A generated launcher keeps all of this to itself.
#ifdef LAUNCHER_GENERATED
#define LAUNCHER_LINKAGE static
#else
#define LAUNCHER_LINKAGE
#endif

enum { LAUNCHER_MESSAGE_BYTES = 1024 };

// Contexts are told apart by their ids too, since a new one may lie where a destroyed one did.
typedef struct LauncherContext {
  void *handle;
  unsigned long long id; // 0 from drivers before CUDA 12.
} LauncherContext;

typedef struct LauncherGpu {
  int capability, sm_count;
  int default_shared_bytes, shared_bytes; // For a block, without and with opting in.
} LauncherGpu;

// One plan of a kernel, ready to launch in one context.
typedef struct LauncherLoaded {
  struct LauncherLoaded *next;
  LauncherContext context;
  LauncherGpu gpu;
  const LauncherModule *module;
  int kernel, plan;
  bool is_loading; // Then all below is null, and the context's other loads wait.
  void *handle;    // The driver's module, which the context's other plans and kernels may share.
  void *functions[LAUNCHER_MAX_ENTRIES];
  int resident_blocks[LAUNCHER_MAX_ENTRIES]; // How many of each entry's blocks fit at once.
} LauncherLoaded;

enum { LAUNCHER_REMEMBERED = 256 };

typedef struct LauncherMemory {
  uint64_t slots[LAUNCHER_REMEMBERED];
} LauncherMemory;

// What changes as a program is used. It starts as zeros.
typedef struct LauncherState {
  bool has_driver;
  LauncherDriver driver;
  LauncherLoaded *loaded;
  LauncherMemory choices; // The lock is not for these.
} LauncherState;

typedef struct LauncherLock {
  pthread_mutex_t mutex;
  pthread_cond_t has_loaded;
} LauncherLock;

#define LAUNCHER_UNLOCKED {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER}

typedef struct LauncherProgram {
  const LauncherModule *modules; // The best first.
  int module_count;
  LauncherState *state;
  LauncherLock *lock; // Of the state.
} LauncherProgram;

typedef struct LauncherResult {
  double number;
  bool has_overflowed; // It depends on a sum or a product that does not fit an i32.
  uint64_t bits;       // Of the same number, and exact even if it is a wide integer.
} LauncherResult;

// What a plan has to do in one launch, and on how many SMs.
typedef struct LauncherWork {
  double points, steps;
  double bytes;     // Of all the tensors.
  int outside_rows; // At all of the entry's edges.
  int sm_count;
} LauncherWork;

// What an entry's estimate is at least, whatever the split. The estimate itself takes too long to
// make for every plan.
typedef struct LauncherBound {
  double whole;
  double beside_sm; // What it adds to the time of the busiest SM.
} LauncherBound;

// One call of a kernel.
typedef struct LauncherCall {
  const tilec_argument *arguments;
  // The launcher chooses the next three, unless they are given. `entry` is then the first that may
  // be taken. Afterwards it is -1 for an empty grid.
  bool is_given;
  int plan, entry, split;
  // What is at fault after TILEC_ERROR_ARGUMENT: one more than its index, or 0.
  int faulty_parameter, faulty_requirement;
  const LauncherKernel *kernel;
  LauncherResult *values; // Room for the kernel's.
  // A bit for each tensor whose strides are those of a transposed view alone, or of none.
  uint64_t transposed, untransposed;
} LauncherCall;

// A function that returns an int gives a TILEC_ status, and after a failure leaves a message for
// the calling thread.
LAUNCHER_LINKAGE const char *launcher_message(void);
LAUNCHER_LINKAGE int launcher_fail(int status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Adds what fits to a part of a message, which has LAUNCHER_MESSAGE_BYTES.
LAUNCHER_LINKAGE void launcher_append(char *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

LAUNCHER_LINKAGE int64_t launcher_dimension(const LauncherCall *call, int index);
LAUNCHER_LINKAGE uint64_t launcher_scalar_bits(const LauncherCall *call, int parameter);
LAUNCHER_LINKAGE bool launcher_is_empty(const LauncherParameter *parameter,
                                        const tilec_tensor *tensor);
// Notes the parameter as being at fault, and returns TILEC_ERROR_ARGUMENT.
LAUNCHER_LINKAGE int launcher_blame(LauncherCall *call, int parameter);
// Fills the call's values, and checks shapes, strides and requirements. It reads no address.
LAUNCHER_LINKAGE int launcher_check(LauncherCall *call);
// The axis of a tensor that a plan has at this place in memory.
LAUNCHER_LINKAGE int launcher_stored_axis(const LauncherCall *call, int plan, int parameter,
                                          int place);

// Of the last tile along an edge whose axis has this extent.
LAUNCHER_LINKAGE int launcher_outside_rows(const LauncherEdge *edge, int64_t extent);
LAUNCHER_LINKAGE LauncherBound launcher_bound(const LauncherEntry *entry, const LauncherWork *work);
// The split that the entry is fastest with, if that takes under `*time` microseconds, which it then
// lowers; else 0.
LAUNCHER_LINKAGE int launcher_find_split(const LauncherEntry *entry, const LauncherWork *work,
                                         LauncherBound bound, double *time);
LAUNCHER_LINKAGE uint64_t launcher_hash_call(const LauncherCall *call, const LauncherGpu *gpu);
// Sets the call's plan, entry and split, which mean nothing unless it returns true.
LAUNCHER_LINKAGE bool launcher_recall(const LauncherMemory *memory, uint64_t hash,
                                      LauncherCall *call);
LAUNCHER_LINKAGE void launcher_remember(LauncherMemory *memory, uint64_t hash,
                                        const LauncherCall *call);
// Chooses the plan, the entry and the split of a checked call. `memory` may be NULL.
LAUNCHER_LINKAGE int launcher_choose(LauncherCall *call, const LauncherGpu *gpu,
                                     LauncherMemory *memory);
LAUNCHER_LINKAGE const LauncherEntry *launcher_chosen_entry(const LauncherCall *call);
LAUNCHER_LINKAGE unsigned launcher_count_blocks(const LauncherCall *call, int resident,
                                                int sm_count);

LAUNCHER_LINKAGE int launcher_status(const LauncherDriver *driver, const char *symbol, int result);
// The handle is NULL if the thread has no context.
LAUNCHER_LINKAGE int launcher_find_context(const LauncherDriver *driver, LauncherContext *context);
// Finds the driver, and gives the thread a context if it has none. The caller holds the lock.
LAUNCHER_LINKAGE int launcher_enter(LauncherState *state, LauncherContext *context);
LAUNCHER_LINKAGE int launcher_describe_gpu(const LauncherDriver *driver, LauncherGpu *gpu);

// Work that needs a module. `loaded` has that, the context, the GPU and the kernel, and holds one
// of its plans if the handle is not NULL. TILEC_ERROR_NO_MODULE asks for the next module.
typedef int LauncherJob(const LauncherProgram *program, LauncherLoaded *loaded, void *context);

// These work in the current context. Loading what is loaded only looks it up.
LAUNCHER_LINKAGE int launcher_with_module(const LauncherProgram *program, int kernel,
                                          LauncherJob *job, void *context);
LAUNCHER_LINKAGE int launcher_load_plan(const LauncherProgram *program, int plan,
                                        LauncherLoaded *loaded);
LAUNCHER_LINKAGE int launcher_load(const LauncherProgram *program, int kernel); // Every plan.
LAUNCHER_LINKAGE const char *launcher_target(const LauncherProgram *program,
                                             int kernel); // Or NULL.
LAUNCHER_LINKAGE int launcher_unload(const LauncherProgram *program, int kernel);
// Only the call's `arguments` are read, and any choices that it gives.
LAUNCHER_LINKAGE int launcher_run(const LauncherProgram *program, int kernel,
                                  const tilec_launch *launch, LauncherCall *call);

#ifndef LAUNCHER_GENERATED
// Frees the records of every context, and leaves the modules to their contexts.
void launcher_forget_all(LauncherState *state);
#endif

#endif
