// What an op holds beside its operands. Each op has at most one of these, which ops.def names.
#ifndef IR_ATTRIBUTES_H
#define IR_ATTRIBUTES_H

#include "ir/opcode.h"
#include "support/arena.h"

enum { MAX_RANK = 5 };

struct Buffer;
struct Ring;
struct Role;
struct Product; // The back end's choice of an instruction for a dot.

// A part of a tensor. The op's first `rank` operands are the starts, and the next `rank` the
// limits: position x of an axis is in range when 0 <= x < the tensor's extent and x < limit. An
// axis with no `limit` has the parameter's own shape value there.
//
// In a gather, some plain indices are tiles, all of one shape. Beside a range that is a column, and
// has a position for each row of the tile. With no range it has one for each element.
typedef struct Slice {
  int parameter, rank;
  int extents[MAX_RANK];         // 0 for a plain index. The last range gives the tile's columns.
  int index_rows, index_columns; // The shape of a gather's index tiles; else 0.
  Opcode combine;                // Of an atomic: OP_ADD, OP_MAXIMUM or OP_MINIMUM.

  // The rest is set by lowering.
  int width; // How many neighbouring elements one instruction may move.
  // Unless 0, the access is adaptive: only pieces of so many elements, fewer than `width`, are sure
  // to be aligned and uncut. It finds out at run time how wide they can be.
  int sure_width;
  bool is_alone;   // A store in a loop: its point has no other access to the elements.
  bool is_guarded; // A read has one more operand, a bool; if that is false, all is out of range.
  bool is_steady;  // A read has two more: its loop's index, and the first value of that.
  // For such a read: along axes with a step, all is in range, and the start moves on by that step
  // with each iteration.
  int steps[MAX_RANK];
} Slice;

// Of `print` and `assert`.
typedef struct Message {
  const char *format;
  int rows, columns; // Of the op's tile before any padding; 0 if it has none.
} Message;

typedef struct Reduction {
  Opcode combine; // OP_ADD, OP_MAXIMUM or OP_MINIMUM.
  int axis;
  // Set by lowering: lane bits that a sum in a loop leaves out, and a second one adds up after it.
  unsigned late_lanes;
} Reduction;

// How a product reads a tile in shared memory.
typedef struct FactorView {
  bool is_transposed; // With its axes swapped.
  int rows, columns;  // Unless 0: of the part that it reads, before they are swapped,
  uint32_t origin;    // which starts at this coordinate, and has none of its bits.
} FactorView;

// All is null or false until an instruction is selected.
typedef struct DotAttributes {
  const struct Product *product;
  FactorView views[2]; // Of the factors that are in shared memory.
} DotAttributes;

typedef enum LoopKind {
  LOOP_PLAIN,
  LOOP_STEADY,   // It holds the bulk of a longer loop's iterations.
  LOOP_PROLOGUE, // It makes a ring's first fills, and has exactly its `trips`.
  LOOP_OVER_GRID // Its index is a grid point, and steps by the number of blocks.
} LoopKind;

typedef struct LoopAttributes {
  LoopKind kind;
  double trips;       // A guess, for costs.
  bool is_split;      // The blocks of a cluster each run a share of its iterations,
  double whole_trips; // of which all together run about so many.
} LoopAttributes;

typedef struct BranchAttributes {
  bool is_likely; // Costs take it that the condition holds.
} BranchAttributes;

typedef struct Take {
  unsigned indexed_axes; // A bit for each axis where the source has an index, and not a range.
  // Set by lowering: it is an aligned part of a loaded tile, which products can read in place.
  bool is_part;
  uint32_t origin; // The coordinate at which that starts.
} Take;

// Each bit of an element's coordinate in the result is one bit of its source's, or none. `origin`
// then flips some of the source's bits. If the operand is a byte of a packed type and the result's
// type is not packed, each column that repeats a byte takes its own element of it. ir/pick.h has
// more.
typedef struct Pick {
  unsigned char sources[32]; // By the result's bit: 1 more than the number of the source's, or 0.
  uint32_t origin;
} Pick;

// In each of these, a fence orders plain accesses to shared memory with those of TMA and wgmma.
typedef struct ShareAttributes {
  bool has_fence;
} ShareAttributes;

typedef struct Fetch {
  const struct Product *product;
  int operand; // Of the product: DOT_LEFT or DOT_RIGHT.
  int k;       // Where the step starts.
  FactorView view;
} Fetch;

typedef struct AccumulatorMove {
  const struct Product *product;
  struct Buffer *scratch;
} AccumulatorMove;

// An access that passes through a buffer. It begins with the slice, so `op->slice` is that too.
typedef struct Transfer {
  Slice slice;
  struct Buffer *buffer;
} Transfer;

typedef struct DotWait {
  const struct Product *product; // One of those that it waits for.
  int pending;                   // It leaves this many of the newest unfinished.
  bool follows_work;             // It comes after arithmetic that the products should hide.
} DotWait;

typedef LIST(struct Role *) Roles;

enum { NO_BARRIER = -1 }; // In place of a named barrier's id, until one is given out.

typedef struct RolesAttributes {
  Roles list;  // One for each region.
  int barrier; // The id of the barrier at which the whole block waits for the rings to be set up.
} RolesAttributes;

typedef struct Put {
  struct Buffer *buffer;
} Put;

typedef struct RingCommit {
  struct Ring *ring;
  bool has_fence;
} RingCommit;

typedef struct RingWait {
  struct Ring *ring;
  int pending; // It leaves this many of the newest groups of copies unfinished.
  bool has_fence;
} RingWait;

typedef struct RingRelease {
  struct Ring *ring;
  bool is_guarded;    // It takes place only if its first operand is true.
  bool frees_older;   // Not the last slot that was taken, but the one before.
  bool gathers_lanes; // Lanes read the slot on their own, so each warp first waits for all of its.
  bool has_fence;
} RingRelease;

#endif
