// One kernel on its way to one PTX entry. The planner lowers many, cheaply, and emits the best.
#ifndef BACKENDS_COMMON_LOWERING_H
#define BACKENDS_COMMON_LOWERING_H

#include "backends/common/options.h"
#include "backends/common/remark.h"
#include "backends/host/launch.h"
#include "ir/lowered.h"
#include "ir/passes.h"

// Which of a loop's side loads, those that are no product's factors, go through its rings. Short
// of all, a loop that only streams does not load into registers ahead either.
typedef enum SideLoads { SIDES_NONE, SIDES_SMALL, SIDES_ALL } SideLoads;

// How far the scheduler may go to run asynchronous products beside other work. Each step takes more
// registers.
typedef enum Overlap {
  OVERLAP_NONE,
  OVERLAP_WITHIN_ITERATIONS, // Products start as soon as their operands are ready.
  OVERLAP_ACROSS_ITERATIONS, // Some also run an iteration late.
} Overlap;

// Which tensors an entry may ask to be aligned. It takes the others wherever they lie.
typedef enum Aligned {
  ALIGNED_NONE,
  ALIGNED_STREAMS, // Those that a loop reads, and so not a product's bias or result.
  ALIGNED_ALL,
} Aligned;

// What the planner decides. The passes derive all else from these.
typedef struct Choices {
  int warps;       // Of the main role. Other roles come on top.
  int stages;      // The number of slots in a loop's ring.
  CopyMethod copy; // The best method that a load may take.
  SideLoads sides;
  Aligned aligned;
  bool widens;        // Operands take their instruction's type before, not after, shared memory.
  bool prefetches;    // Loads into registers run an iteration ahead.
  bool has_converter; // A role of its own may convert the factors of asynchronous products.
  bool copies_parts;  // A part of a loaded tile gets a buffer of its own, and the tile needs none.
  bool never_adapts;  // Accesses move only what is sure to be aligned.
  Overlap overlap;
  // Peeled loops, fragments loaded early and TMA stores. They never sway the planner, so it weighs
  // candidates without them.
  bool has_finishing_schedules;
  Expectation expected; // Of the launch. If it has a split, the point's loop is split if it can be.
} Choices;

// A set of grid axes has a bit for each of the first so many.
enum { AXES_IN_A_SET = 32 };

// The launch that the planner has in mind. What is neither fixed nor expected is large.
typedef struct TypicalLaunch {
  int rank;
  double *extents, points;  // Of its grid.
  int split;                // The blocks that share each point.
  bool is_grid_fixed;       // Its extents are constants, or are expected to be just those.
  uint32_t open_tiled_axes; // Those whose extents are computed from open dimensions.
  uint32_t *read_axes;      // By parameter: the grid axes that its reads depend on.
} TypicalLaunch;

// Unless they are persistent.
static inline double typical_blocks(const TypicalLaunch *launch) {
  return launch->points * launch->split;
}

enum { BAND_ROWS = 16 };

typedef struct GridOrder {
  bool is_uneven;    // Some loop's length differs from point to point.
  bool is_banded;    // The last two axes are walked in bands of BAND_ROWS.
  uint32_t reversed; // The axes that some loop's end depends on.
} GridOrder;

// How close the count of registers comes to what ptxas needs.
typedef enum Closeness {
  CLOSENESS_ROUGH, // It has no tensor cores or no ring, or copies of a kind that hold registers.
  CLOSENESS_FAIR,  // Functions or reductions stand beside the bounds checks of open dimensions.
  CLOSENESS_CLOSE, // Any other whose threads hand factors from a ring to tensor cores.
  CLOSENESS_EXACT, // Asynchronous products fix the order of the work.
} Closeness;

typedef struct Estimate {
  Closeness closeness;
  int registers, register_limit; // For a thread of the role that is worst off.
  bool may_spill;                // They come too near the limit for a rough count.
  bool is_near_limit;            // Short of that, they are near enough to risk a word or two.
  int shared_blocks;             // How many blocks an SM has the shared memory for.
  bool are_blocks_promised;      // ptxas is told to leave registers for `blocks_per_sm` blocks.
} Estimate;

typedef struct Lowering {
  Arena *arena;
  Kernel *kernel;
  const BackendOptions *options;
  Platform platform;
  Choices choices;
  bool *may_ask;    // From `find_askable_tensors`.
  Remarks *remarks; // Null while the planner only weighs.

  const char *pass; // The name of the one that is running.

  const Fact *facts; // Of the values that existed before any was lowered.
  int fact_count;
  TypicalLaunch typical;
  GridOrder order;
  LIST(Buffer *) buffers;
  LIST(Ring *) rings;
  Roles roles; // The first is the main one, which has all the work that is not given to another.
  const Value *cluster_extent; // Of the grid axis along which a cluster's points differ.
  int entry_registers; // What each thread starts with if the roles then trade registers; else 0.
  int barrier_count;   // The named barriers that it uses.
  Entry entry;
  Estimate estimate;
} Lowering;

// By parameter: whether such an entry may ask alignment of it, beyond what it declares.
bool *find_askable_tensors(const Kernel *kernel, Aligned aligned);

// The passes will change `kernel` in place, in its own arena.
Lowering *lowering_new(Kernel *kernel, const BackendOptions *options, Choices choices,
                       Remarks *remarks);

// Leaves a remark, given as its kind, location, subject and perhaps reason:
//
//   REMARK(lowering, REMARK_APPLIED, load->location, {SUBJECT_MULTICAST, .blocks = 2});
//
// The arguments are not evaluated while the planner only weighs.
#define REMARK(lowering, ...) ADD_REMARK(lowering, false, __VA_ARGS__)

// The same, for a detail of the latest REMARK, such as an alternative that it rejected.
#define REMARK_DETAIL(lowering, ...) ADD_REMARK(lowering, true, __VA_ARGS__)

#define ADD_REMARK(lowering, is_detail, ...)                                                       \
  do {                                                                                             \
    if ((lowering)->remarks)                                                                       \
      remarks_add((lowering)->arena, (lowering)->remarks,                                          \
                  (Remark){__VA_ARGS__, .pass = (lowering)->pass, .entry = &(lowering)->entry},    \
                  is_detail);                                                                      \
  } while (0)

// Remarks that a schedule was applied at `op`.
static inline void remark_applied(Lowering *lowering, const Op *op, SubjectKind subject) {
  REMARK(lowering, REMARK_APPLIED, op->location, {.kind = subject});
}

// Remarks that a schedule does not apply at `op`. It returns false, for the caller to return.
static inline bool decline(Lowering *lowering, const Op *op, SubjectKind subject,
                           ReasonKind reason) {
  REMARK(lowering, REMARK_DECLINED, op->location, {.kind = subject}, {.kind = reason});
  return false;
}

// The loop whose body a block is, or whose body holds it within branches. Null if there is none, or
// if that loop only walks the grid.
static inline Op *loop_around(const Block *block) {
  Op *owner = block->owner;
  while (owner && owner->code == OP_IF)
    owner = owner->block->owner;
  return owner && owner->code == OP_FOR && !op_is_grid_loop(owner) ? owner : NULL;
}

static inline const Parameter *lowering_tensor(const Lowering *lowering, const Op *access) {
  return &lowering->kernel->parameters.items[access->slice.parameter];
}

// The alignment in bytes that the entry can count on for a tensor, if need be by asking for it; 0
// if there is none.
static inline int lowering_alignment(const Lowering *lowering, int parameter) {
  return lowering->may_ask[parameter] ? WIDEST_ACCESS
                                      : lowering->kernel->parameters.items[parameter].alignment;
}

static inline const Role *lowering_main_role(const Lowering *lowering) {
  return lowering->roles.items[0];
}

// Whether the warps are divided among several roles.
static inline bool lowering_is_specialised(const Lowering *lowering) {
  return lowering->roles.count > 1;
}

static inline int role_warpgroups(const Role *role) {
  return role->warps / WARPGROUP_WARPS;
}

// The role that runs an op.
static inline const Role *lowering_role(const Lowering *lowering, const Op *op) {
  const Role *role = op_role(op);
  return role ? role : lowering_main_role(lowering);
}

Role *lowering_add_role(Lowering *lowering, const char *name, int warps);

// It has no buffers yet.
Ring *lowering_add_ring(Lowering *lowering, const Role *writer, const Role *reader,
                        Completion completion, int slots);

// The most slots that a ring has; 0 if there is none.
int lowering_deepest_ring(const Lowering *lowering);

// The role that issues the loads by TMA; null if there are none.
const Role *lowering_producer(const Lowering *lowering);

// The role between the producer and the consumers, which converts factors; null if there is none.
const Role *lowering_converter(const Lowering *lowering);

// The method of `--copy` that a ring's completion stands for.
CopyMethod ring_copy_method(const Ring *ring);

static inline bool lowering_uses(const Lowering *lowering, Schedule schedule) {
  return !(lowering->options->without >> schedule & 1);
}

// Of a value that a pass made, nothing is known.
static inline Fact lowering_fact(const Lowering *lowering, const Value *value) {
  return value->id < lowering->fact_count ? lowering->facts[value->id] : (Fact){.axes = UINT32_MAX};
}

// The bytes of shared memory that are sure to be left beside the buffers so far.
int lowering_free_shared(const Lowering *lowering);

Buffer *lowering_add_buffer(Lowering *lowering, Type type);
Buffer *lowering_copy_buffer(Lowering *lowering, const Buffer *buffer); // Another just like it.
const Layout *lowering_keep_layout(Lowering *lowering, Layout layout);

// Whether the kernel, as it now stands, has an op of this kind.
bool lowering_has(const Lowering *lowering, Opcode code);

bool access_has_limit(const Lowering *lowering, const Op *access); // On any axis.

// The tensor map that an access by TMA goes through.
TensorMap tensor_map_of(const Op *access);
int entry_find_map(const Entry *entry, const TensorMap *map);

#endif
