// Passes and analyses that know no target.
#ifndef IR_PASSES_H
#define IR_PASSES_H

#include "ir/build.h"
#include "ir/expectation.h"

// Names the axes of each transposed view in their order in memory.
void ir_turn_views(Kernel *kernel);

// Folds constants and merges repeated work.
void ir_simplify(Kernel *kernel);

// Makes axes of their own out of the quotient and the remainder of a grid's index.
void ir_split_axes(Kernel *kernel);

// Turns an index tile that only counts up into a range.
void ir_shorten_gathers(Kernel *kernel);

// Gives a tensor the type that all its loads are bitcast to.
void ir_absorb_bitcasts(Kernel *kernel);

// Turns a `where` that zeroes the end of a loaded tile into the load's limit.
void ir_absorb_masks(Kernel *kernel);

// Pushes transpositions back to the loads.
void ir_push_transposes(Kernel *kernel);

// Takes out the detours through a wider type that change no result.
void ir_shorten_casts(Kernel *kernel);

// Moves the tiles that come straight from the inputs out of the loops that do not change them, and
// past those that do not use them. A factor needs its memory for longer if it is hoisted.
void ir_place_inputs(Kernel *kernel, bool hoists_factors);

// Moves invariant scalars out of loops, and writes a `var` that grows by a fixed step in terms of
// its loop's index, so that its later values can be foreseen.
void ir_normalise_loops(Kernel *kernel);

// Fuses each dot or f32 multiplication that has one use, in a sum, with that sum.
void ir_fuse_multiplies(Kernel *kernel);

// Removes what no effect depends on, loop-carried values included.
void ir_remove_dead(Kernel *kernel);

// What is known of a scalar.
typedef struct Fact {
  int zero_bits;  // It is a multiple of 2 to this power.
  uint32_t axes;  // The grid axes that it depends on.
  double typical; // Its value in the middle of a large launch; only good for costs.
} Fact;

// Facts by value id, for a kernel that still has its grid.
Fact *ir_analyse_expecting(const Kernel *kernel, Expectation expected);

static inline Fact *ir_analyse(const Kernel *kernel) {
  return ir_analyse_expecting(kernel, (Expectation){0});
}

#endif
