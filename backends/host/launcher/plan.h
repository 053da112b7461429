// Launch plans as tables: all that the launcher knows of the kernels.
#ifndef BACKENDS_HOST_LAUNCHER_PLAN_H
#define BACKENDS_HOST_LAUNCHER_PLAN_H

#include "backends/host/launcher/interface.h"
#include "support/scalar.h"

enum { LAUNCHER_MAX_RANK = 5, LAUNCHER_MAX_ENTRIES = 4, LAUNCHER_MAX_POINTS = 0x7FFF0000 };

// A loop is split among at most so many blocks, and only while that makes at most so many waves.
enum { LAUNCHER_MAX_SPLIT = 8, LAUNCHER_SPLIT_WAVES = 4 };

enum { LAUNCHER_MAX_PLANS = 48, LAUNCHER_MAX_EDGES = 3 };

// A scalar that shapes, requirements and the grid are made of.
typedef struct LauncherValue {
  ScalarOp op;
  Element type;
  int operands[3]; // Earlier values, padded with 0; or the index of a parameter or a dimension.
  double number;   // Of a constant.
} LauncherValue;

typedef struct LauncherParameter {
  const char *name;
  Element type;
  bool is_written;
  int rank;                     // 0 for a scalar.
  int shape[LAUNCHER_MAX_RANK]; // Values.
} LauncherParameter;

// A size that is read off a tensor.
typedef struct LauncherDimension {
  const char *name;
  int parameter, axis;
} LauncherDimension;

typedef struct LauncherRequirement {
  const char *text;
  int value;
} LauncherRequirement;

// What an entry asks of one tensor. The stride of an axis of extent 1 or 0 never matters.
typedef struct LauncherCondition {
  int parameter;
  int alignment;     // The address and every stride but the last are multiples of this many bytes.
  int row_alignment; // So is the length of the last axis, of this many.
  bool is_mapped;    // It has a tensor map: no extent is 0, and strides are in 1 .. 2^40 - 1 bytes.
} LauncherCondition;

typedef enum LauncherArgumentKind {
  LAUNCHER_ARGUMENT_ADDRESS,   // u64: of the tensor parameters[index].
  LAUNCHER_ARGUMENT_STRIDE,    // s64: of its `axis`, in elements.
  LAUNCHER_ARGUMENT_SCALAR,    // parameters[index], in its type's bytes.
  LAUNCHER_ARGUMENT_DIMENSION, // s32: dimensions[index].
  LAUNCHER_ARGUMENT_TENSOR_MAP // 128 bytes, aligned to 64: maps[index].
} LauncherArgumentKind;

// One parameter of a PTX entry.
typedef struct LauncherArgument {
  LauncherArgumentKind kind;
  int index, axis;
} LauncherArgument;

// A tiled tensor map over a whole parameter, with element strides of 1, no interleave, and zeros
// out of range.
typedef struct LauncherMap {
  int parameter;
  int data_type, swizzle;     // The driver's enumerators.
  int box[LAUNCHER_MAX_RANK]; // In the parameter's own axis order.
} LauncherMap;

// A time that grows with a count.
typedef struct LauncherCost {
  double fixed, each;
} LauncherCost;

// What the planner expects of an entry, in microseconds. The counts are a block's steps.
typedef struct LauncherTimes {
  double start;        // Once for a launch.
  double byte;         // DRAM, for each.
  LauncherCost alone;  // A block that has its SM to itself.
  LauncherCost beside; // What a further block on that SM adds.
  LauncherCost join;   // Adding up a split loop's sums. This counts the cluster's other blocks.
  LauncherCost edge;   // One step's copies. This counts their rows that lie outside the tensors.
  // The rest are for a block on each SM.
  LauncherCost matrix; // Their products, at the GPU's highest rate for f16.
  LauncherCost cache;  // L2.
  LauncherCost dram;   // DRAM, if it served all that they read and write.
  LauncherCost reread; // If above 0: DRAM, for what a block reads again and L2 has lost.
  LauncherCost power;  // The time over which their work would draw just the GPU's limit.
} LauncherTimes;

// An axis along which the last grid point's tiles may hang over a tensor's end in every step. TMA
// takes longer over rows that are outside than over those that it reads.
typedef struct LauncherEdge {
  int parameter, axis; // In the parameter's own axis order.
  int extent;          // Of a tile along that axis; 0 if there is no such edge.
  int piece, rows;     // For each whole `piece` of it that is outside, so many rows of boxes are.
} LauncherEdge;

// A function of the PTX, run on a one-dimensional grid of one-dimensional blocks.
typedef struct LauncherEntry {
  const char *name;
  int threads, shared_bytes; // The shared memory is dynamic.
  bool is_persistent;        // Any number of blocks is right; otherwise each grid point takes one.
  int blocks_per_sm;         // The best number, if it is persistent.
  int cluster;               // The number of blocks must be a multiple of this.
  bool can_overlap;          // It may be launched with TILEC_LAUNCH_DEPENDENT.
  bool can_split;            // Each point may take a cluster of blocks, which share its loop.
  LauncherTimes times;
  LauncherEdge edges[LAUNCHER_MAX_EDGES];
  int condition_count, argument_count, map_count;
  const LauncherCondition *conditions;
  const LauncherArgument *arguments;
  const LauncherMap *maps;
} LauncherEntry;

// One way to cut a kernel into tiles.
typedef struct LauncherPlan {
  const int *grid;     // Its extents, as values.
  int steps;           // The value that says how often a point runs its innermost loops' bodies.
  uint64_t transposed; // A bit for each parameter whose last two axes it takes the other way round.
  bool is_optional;    // An earlier plan takes all that it does.
  int image;           // Of the module: the one that has its entries.
  int entry_count;
  const LauncherEntry *entries; // The fastest first; a launch takes the first that applies.
} LauncherPlan;

typedef struct LauncherKernel {
  const char *name;
  int parameter_count, dimension_count, value_count, requirement_count, grid_rank, plan_count;
  const LauncherParameter *parameters;
  const LauncherDimension *dimensions;
  const LauncherValue *values;
  const LauncherRequirement *requirements;
  const LauncherPlan *plans; // The first decides whether the grid is empty, or too large.
} LauncherKernel;

// What the driver loads at a time.
typedef struct LauncherImage {
  const char *const *ptx; // In pieces, as C bounds the length of a string; the last is NULL.
  const unsigned char *cubin;
  size_t cubin_size;
} LauncherImage;

// All of a source's kernels, compiled for one target.
typedef struct LauncherModule {
  const char *target;
  int first_gpu, last_gpu; // The compute capabilities that load it, as 10 * major + minor.
  int map_fault_gpus[2];   // The first and last whose small tensor maps need mending.
  const LauncherKernel *kernels;
  int image_count;
  const LauncherImage *images; // The first has every kernel's first plan.
} LauncherModule;

#endif
