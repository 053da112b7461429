// Finds the instructions that steer a branch, an address or synchronisation: only they are
// computed. A register is needed wherever it is written, if it is needed anywhere.
#include "tools/sim/instructions/reduction.h"
#include "tools/sim/time/listing.h"

#include <string.h>

// Memory that a needed value is loaded from makes all stores to it needed.
typedef enum Store { STORE_SHARED, STORE_LOCAL, STORE_GLOBAL, STORE_COUNT } Store;

typedef struct Slicer {
  Listing *listing;
  Slice slice;
  bool *is_needed; // For each register.
  bool is_read[STORE_COUNT];
  Descent read_pointers; // Of the needed weak loads from global memory.
  bool has_grown;
} Slicer;

static void need(Slicer *slicer, bool *flag) {
  slicer->has_grown |= !*flag;
  *flag = true;
}

static bool may_lie_in(Space space, Store store) {
  if (space == SPACE_GENERIC)
    return true;
  return store == STORE_SHARED ? space >= SPACE_SHARED
                               : space == (store == STORE_LOCAL ? SPACE_LOCAL : SPACE_GLOBAL);
}

// In global memory a load is taken to read only whole numbers, stored through the same pointer
// or, if the load is strong, by any strong store.
static bool feeds_a_load(const Slicer *slicer, const Instruction *instruction, const Step *step) {
  bool writes = accesses_memory(step->action) && step->action != ACTION_LOAD &&
                step->action != ACTION_BULK_STORE && !step->is_opaque;
  if (!writes)
    return false;
  bool is_whole = instruction->type && instruction->type->kind != TYPE_FLOAT;
  bool is_signal = is_whole && instruction->flags & FLAG_STRONG;
  if (is_whole && may_lie_in(instruction->addresses->space, STORE_GLOBAL) &&
      slicer->listing->descents[instruction->addresses->base] & slicer->read_pointers)
    return true;
  for (Store store = 0; store < STORE_COUNT; store++)
    if (slicer->is_read[store] && may_lie_in(instruction->addresses->space, store) &&
        (store != STORE_GLOBAL || is_signal))
      return true;
  return false;
}

static bool must_compute(const Slicer *slicer, const Instruction *instruction, const Step *step) {
  if (step->action == ACTION_EDIT_MAP || step->action == ACTION_PUBLISH_MAP)
    return slicer->slice >= SLICE_GLOBAL;
  for (int i = 0; i < instruction->result_count; i++)
    if (instruction->results[i] != SINK_REGISTER && slicer->is_needed[instruction->results[i]])
      return true;
  return feeds_a_load(slicer, instruction, step);
}

static void note_load(Slicer *slicer, const Instruction *instruction) {
  Space space = instruction->addresses->space;
  bool is_strong = instruction->flags & FLAG_STRONG;
  for (Store store = 0; store < STORE_COUNT; store++)
    if (may_lie_in(space, store) && (store != STORE_GLOBAL || is_strong))
      need(slicer, &slicer->is_read[store]);
  Descent pointers = slicer->listing->descents[instruction->addresses->base] & FROM_POINTERS;
  slicer->read_pointers |= may_lie_in(space, STORE_GLOBAL) && !is_strong ? pointers : 0;
  slicer->listing->steers_by_local_memory |= may_lie_in(space, STORE_LOCAL);
}

static void compute(Slicer *slicer, const Instruction *instruction, Step *step) {
  step->computed_in = slicer->slice;
  need(slicer, &slicer->is_needed[instruction->guard]);
  slicer->has_grown = true;
  // A wait on an mbarrier always succeeds in the end.
  if (step->is_opaque || step->action == ACTION_AWAIT_PHASE)
    return;
  for (int i = 0; i < instruction->source_count; i++)
    need(slicer, &slicer->is_needed[instruction->sources[i]]);
  if (step->action == ACTION_EDIT_MAP || step->action == ACTION_PUBLISH_MAP)
    need(slicer, &slicer->is_read[STORE_SHARED]);
  else if (step->action == ACTION_BARRIER || step->action == ACTION_ARRIVE)
    slicer->listing->warps_confer[slicer->slice] = true;
  else if (accesses_memory(step->action) && instruction->result_count)
    note_load(slicer, instruction);
  else if (step->action == ACTION_STORE && instruction->addresses->space == SPACE_GLOBAL)
    slicer->listing->warps_confer[slicer->slice] |= !(instruction->flags & FLAG_STRONG);
}

static Slice slice_that_observes(const Instruction *instruction, const Step *step) {
  if (step->action >= ACTION_BRANCH)
    return SLICE_CONTROL;
  if (global_operand(instruction, step))
    return SLICE_GLOBAL;
  if (accesses_memory(step->action))
    return instruction->addresses->space >= SPACE_SHARED || step->is_matrix_move ? SLICE_ALL
                                                                                 : SLICE_COUNT;
  return synchronises(step->action) ? SLICE_ALL : SLICE_COUNT;
}

// Its operands are needed, but for the data that it only moves.
static void observe(Slicer *slicer, const Instruction *instruction, const Step *step) {
  bool has_data = step->action >= ACTION_LOAD && step->action <= ACTION_ATOMIC;
  slicer->is_needed[instruction->guard] = true;
  for (int i = 0; i < instruction->source_count; i++)
    if (!i || (!has_data && (i < instruction->data_start ||
                             i >= instruction->data_start + instruction->data_count)))
      slicer->is_needed[instruction->sources[i]] = true;
}

static void grow(Slicer *slicer) {
  Listing *listing = slicer->listing;
  const Instruction *code = listing->kernel->code.items;
  for (int i = 0; i < listing->kernel->code.count; i++)
    if (listing->steps[i].observed_in == slicer->slice)
      observe(slicer, &code[i], &listing->steps[i]);
  do {
    slicer->has_grown = false;
    for (int i = listing->kernel->code.count - 1; i >= 0; i--) {
      Step *step = &listing->steps[i];
      if (step->computed_in == SLICE_COUNT && must_compute(slicer, &code[i], step))
        compute(slicer, &code[i], step);
    }
  } while (slicer->has_grown);
  listing->branches_on_data |= slicer->slice == SLICE_CONTROL && slicer->read_pointers;
  listing->warps_confer[slicer->slice] |=
      (slicer->is_read[STORE_SHARED] && listing->launch->shared_bytes) ||
      (slicer->slice && listing->warps_confer[slicer->slice - 1]);
}

// Whether a step would only write the zeros that the last of `steps` has just written, as each
// instruction of a product does after the first.
static bool repeats_zeros(const Listing *listing, const Steps *steps, const Step *step) {
  const Step *last = steps->count ? steps->items[steps->count - 1] : NULL;
  if (!last || !last->is_opaque || !step->is_opaque)
    return false;
  const Instruction *before = &listing->kernel->code.items[last->index];
  const Instruction *now = &listing->kernel->code.items[step->index];
  return before->guard == now->guard && before->result_count == now->result_count &&
         !memcmp(before->results, now->results, sizeof *now->results * now->result_count);
}

static void list_steps(Listing *listing, Segment *segment) {
  for (int i = segment->first; i < segment->end; i++) {
    Step *step = &listing->steps[i];
    bool has_fact = step->observed_in < SLICE_COUNT && step->action < ACTION_BRANCH;
    step->fact = has_fact ? segment->fact_count++ : -1;
    segment->box_count += step->is_tensor;
    if (step->observed_in == SLICE_GLOBAL)
      LIST_PUSH(listing->arena, &segment->accessing_global, step);
    for (Slice slice = 0; slice < SLICE_COUNT; slice++) {
      Steps *steered = &segment->steered[slice];
      bool is_computed = step->computed_in <= slice && !repeats_zeros(listing, steered, step);
      if (is_computed || (has_fact && step->observed_in <= slice))
        LIST_PUSH(listing->arena, steered, step);
    }
    if (synchronises(step->action))
      LIST_PUSH(listing->arena, &segment->synchronising, step);
  }
  if (segment->fact_count > listing->most_facts)
    listing->most_facts = segment->fact_count;
}

void find_slices(Listing *listing) {
  const Kernel *kernel = listing->kernel;
  Slicer slicer = {.listing = listing,
                   .is_needed = ARENA_ARRAY(listing->arena, bool, kernel->registers.count)};
  for (int i = 0; i < kernel->code.count; i++) {
    listing->steps[i].computed_in = SLICE_COUNT;
    listing->steps[i].observed_in = slice_that_observes(&kernel->code.items[i], &listing->steps[i]);
  }
  for (; slicer.slice < SLICE_COUNT; slicer.slice++)
    grow(&slicer);
  for (int i = 0; i < listing->segments.count; i++)
    list_steps(listing, listing->segments.items[i]);
}
