// Estimates the registers that a thread needs, and shares the block's out between the roles.
// ptxas does the real allocation; this count only has to tell a plan that fits from one that
// spills.
#include "backends/common/product.h"
#include "backends/place/place.h"
#include "isa/targets/occupancy.h"

enum {
  OVERHEAD = 24, // Addresses, indices and temporaries.
  LEAST_PRODUCER = 24,
  MOST_CONSUMER = 240,
};

typedef struct Pressure {
  const Lowering *lowering;
  bool *is_live;
  bool *is_outer; // It is defined in the block in hand, or in one around that.
  int *words;     // Of each value.
  int live, peak;
} Pressure;

static int words_of(const Layout *layout, Element element) {
  int bits = element == ELEMENT_BOOL ? 4 : 8 * element_info[element].bytes;
  return round_up(layout_size(layout) * bits, 32) / 32;
}

// What can be had from a broadcast or an index by one instruction needs no registers of its own.
static int *count_words(const Lowering *lowering) {
  int *words = ARENA_ARRAY(lowering->arena, int, lowering->kernel->value_count);
  WALK_OPS(op, lowering->kernel->top) {
    bool is_stored = !op_is(op, ELEMENTWISE) && op->code != OP_BROADCAST && op->code != OP_IOTA;
    for (int i = 0; op->code != OP_BROADCAST && i < op->operands.count; i++)
      is_stored |= words[op_operand(op, i)->id] > 0;
    for (int i = 0; is_stored && i < op->results.count; i++) {
      const Value *result = op->results.items[i];
      words[result->id] = result->layout ? words_of(result->layout, result->type.element) : 0;
      if (op->code == OP_FOR)
        words[loop_carried(op, i).current->id] = words[result->id];
    }
  }
  return words;
}

static void set_live(Pressure *pressure, const Value *value, bool is_live) {
  pressure->live += (is_live - pressure->is_live[value->id]) * pressure->words[value->id];
  pressure->is_live[value->id] = is_live;
}

static int temporaries(const Op *op) {
  int words = 0;
  for (int i = 0; op_is(op, WHOLE_DOT) && i < 2; i++) {
    const MatrixInstruction *instruction = op_product(op)->instruction;
    int fragments = words_of(&op_product(op)->factors[i].step, instruction->operands[i].element);
    // The next fragments are loaded while tensor cores use these.
    if (value_is_shared(op_operand(op, i)))
      words += matrix_uses_tensor_cores(instruction) ? smaller(2 * fragments, 36) : fragments;
  }
  return words;
}

static void measure_block(Pressure *pressure, const Block *block);

static void measure_regions(Pressure *pressure, const Op *op) {
  // What a region takes from outside is live up to its start, and all through if it is a loop's.
  ValueList taken = {0};
  FOR_EACH_REGION (region, op) {
    WALK_OPS(inner, region) {
      for (int j = 0; j < inner->operands.count; j++) {
        Value *value = op_operand(inner, j);
        if (pressure->words[value->id] && !pressure->is_live[value->id] &&
            pressure->is_outer[value->id])
          LIST_PUSH(pressure->lowering->arena, &taken, value);
      }
    }
  }
  FOR_EACH_REGION (region, op) {
    for (int j = 0; j < taken.count; j++)
      set_live(pressure, taken.items[j], op->code == OP_FOR);
    measure_block(pressure, region);
  }
  for (int j = 0; j < taken.count; j++)
    set_live(pressure, taken.items[j], true);
}

static void set_outer(Pressure *pressure, const Block *block, bool is_outer) {
  for (int i = 0; i < block->arguments.count; i++)
    pressure->is_outer[block->arguments.items[i]->id] = is_outer;
  for (const Op *op = block->first; op; op = op->next)
    for (int i = 0; i < op->results.count; i++)
      pressure->is_outer[op->results.items[i]->id] = is_outer;
}

static void measure_block(Pressure *pressure, const Block *block) {
  set_outer(pressure, block, true);
  for (const Op *op = block->last; op; op = op->previous) {
    for (int i = 0; i < op->results.count; i++)
      set_live(pressure, op->results.items[i], false);
    measure_regions(pressure, op);
    for (int i = 0; i < op->operands.count; i++)
      set_live(pressure, op_operand(op, i), true);
    int fresh = op_product(op) && !pressure->words[dot_accumulator(op)->id]
                    ? pressure->words[op_result(op)->id]
                    : 0;
    // Outside loops ptxas streams a chain of elementwise ops, so their tiles are never all there.
    if (op_product(op) || op->code == OP_REDUCE || op->code == OP_YIELD ||
        op->code == OP_DOT_WAIT || op_is(op, CONVERSION) || op_is(op, ACCESS) ||
        op->code == OP_SHARE)
      pressure->peak = larger(pressure->peak, pressure->live + fresh + temporaries(op));
  }
  for (int i = 0; i < block->arguments.count; i++)
    set_live(pressure, block->arguments.items[i], false);
  set_outer(pressure, block, false);
}

// Where the system reserves none, but an SM has more than one block can take, the planner leaves
// room to spare: its model of time is tuned to that, and picks some slower plans without it.
static int shared_margin(const Target *target) {
  enum { MARGIN = 1024 };
  return !target->shared_reserved && target->shared_per_sm > target->shared_per_block ? MARGIN : 0;
}

// The most that each thread can have at entry, with `blocks` blocks on an SM.
static int registers_at_entry(const Lowering *lowering, int blocks) {
  return occupancy_register_limit(lowering->platform.target, lowering->entry.threads, blocks);
}

// Where the threads fill a buffer themselves, they keep addresses on both sides, as far as
// there is room: ptxas would sooner compute one again than spill it.
static int copy_addresses(const Lowering *lowering) {
  static const int by_kind[] = {
      [COMPLETION_STORES] = 8, [COMPLETION_COPY_GROUPS] = 4, [COMPLETION_BYTE_COUNT] = 0};
  int words = 0;
  for (int i = 0; i < lowering->rings.count; i++)
    words +=
        by_kind[lowering->rings.items[i]->completion] * lowering->rings.items[i]->buffers.count;
  return smaller(words, registers_at_entry(lowering, 1) / 10);
}

// The producer gives up exactly what the consumers take: a larger request would hang.
static void move_registers(Lowering *lowering, int blocks) {
  int groups = lowering->choices.warps / WARPGROUP_WARPS;
  int entry =
      smaller(registers_at_entry(lowering, blocks),
              (LEAST_PRODUCER + groups * MOST_CONSUMER) / (groups + 1) + REGISTER_GRANULARITY - 1) /
      REGISTER_GRANULARITY * REGISTER_GRANULARITY;
  int pool = entry * (groups + 1);
  lowering->entry_registers = entry;
  lowering->roles.items[0]->registers =
      smaller((pool - LEAST_PRODUCER) / groups / REGISTER_GRANULARITY * REGISTER_GRANULARITY,
              MOST_CONSUMER);
  lowering->roles.items[1]->registers = pool - groups * lowering->roles.items[0]->registers;
}

void budget_registers(Lowering *lowering) {
  const Target *target = lowering->platform.target;
  Entry *entry = &lowering->entry;
  Estimate *estimate = &lowering->estimate;
  Pressure pressure = {.lowering = lowering,
                       .is_live = ARENA_ARRAY(lowering->arena, bool, lowering->kernel->value_count),
                       .is_outer =
                           ARENA_ARRAY(lowering->arena, bool, lowering->kernel->value_count),
                       .words = count_words(lowering)};
  measure_block(&pressure, lowering_main_role(lowering)->region);

  bool moves = lowering_is_specialised(lowering) &&
               instruction_is_legal(&instructions[PTX_TAKE_REGISTERS], lowering->platform);
  for (int i = 0; i < lowering->roles.count; i++)
    entry->threads += role_threads(lowering->roles.items[i]);
  estimate->registers = pressure.peak + OVERHEAD + copy_addresses(lowering);
  estimate->register_limit = registers_at_entry(lowering, 1);
  int shared_bytes = entry->shared_bytes + shared_margin(target);
  estimate->shared_blocks = occupancy_by_shared(target, shared_bytes);
  int most = occupancy_of(target, entry->threads, 0, shared_bytes).blocks;
  // The count of registers is too rough to follow them into the SM's partitions.
  int block_registers = round_up(estimate->registers, REGISTER_GRANULARITY) * entry->threads;
  entry->blocks_per_sm = larger(smaller(most, target->registers_per_sm / block_registers), 1);
  if (!moves)
    return;
  entry->blocks_per_sm = larger(smaller(most, 2), 1);
  move_registers(lowering, entry->blocks_per_sm);
  if (lowering->roles.items[0]->registers < estimate->registers + OVERHEAD)
    move_registers(lowering, entry->blocks_per_sm = 1);
  estimate->register_limit = lowering->roles.items[0]->registers;
}
