// Estimates the registers that each role needs, divides the block's among the roles, and finds how
// many blocks an SM then holds.
#include "backends/common/product.h"
#include "backends/place/place.h"
#include "backends/place/pressure.h"
#include "isa/targets/occupancy.h"

enum {
  OVERHEAD = 24,        // Addresses, indices and temporaries.
  FRAGMENTS_AHEAD = 32, // What ptxas adds to a product's needs, where it can.
  SPARE_REGISTERS = 40, // What it must be left, if it is told to keep room for more blocks.
  LOAD_ADDRESSES = 8,   // For a tile that a loop loads through registers.
  // What setmaxnreg can give a thread of a role.
  LEAST_REGISTERS = 24,
  MOST_REGISTERS = 240,
  COPYING_PRODUCER = 40, // What one needs that does more than to start TMA.
};

// The most that each thread can have at entry, with `blocks` blocks on an SM.
static int registers_at_entry(const Lowering *lowering, int blocks) {
  return occupancy_register_limit(lowering->platform.target, lowering->entry.threads, blocks);
}

// ---- Needs

typedef struct Sources {
  uint32_t tensors; // A bit for each; too few, if the kernel has over 32.
  bool is_in_loop;
} Sources;

static Sources find_sources(const Ring *ring) {
  Sources sources = {0};
  WALK_OPS(op, ring->writer->region) {
    if (op->code == OP_COPY && op_ring(op) == ring) {
      sources.tensors |= UINT32_C(1) << op->slice.parameter % 32;
      sources.is_in_loop |= loop_around(op->block) != NULL;
    }
  }
  return sources;
}

// A loop that copies tiles asynchronously keeps an address for each of a thread's pieces, and at
// least a few for each tensor.
static int ring_addresses(const Ring *ring) {
  enum { FEWEST_FOR_COPIES = 4 };
  if (ring->completion == COMPLETION_BYTE_COUNT)
    return 0;
  if (ring->completion == COMPLETION_STORES) // One that joins roles is only put to.
    return ring_joins_roles(ring) ? 0 : LOAD_ADDRESSES * ring->buffers.count;
  Sources sources = find_sources(ring);
  int bytes = 0;
  for (int i = 0; sources.is_in_loop && i < ring->buffers.count; i++)
    bytes += buffer_slot_bytes(ring->buffers.items[i]);
  int pieces = bytes / (role_threads(ring->writer) * WIDEST_ACCESS);
  return larger(pieces, FEWEST_FOR_COPIES * bits_count(sources.tensors));
}

// Whether it fetches a whole tile for a later iteration, and not on the way to a ring.
static bool holds_tile_ahead(const Op *op) {
  if (op->code != OP_LOAD || !op->slice.is_guarded)
    return false;
  const Value *tile = op_result(op);
  bool is_carried = tile->uses && tile->uses->user->code == OP_YIELD;
  return is_carried && tile->type.rows > 1 && tile->type.columns > 1;
}

// Where the threads fill a buffer themselves, they keep addresses on both sides, as far as
// there is room: ptxas would sooner compute one again than spill it.
static int copy_addresses(const Lowering *lowering, const Role *role) {
  int words = 0;
  for (int i = 0; i < lowering->rings.count; i++)
    if (lowering->rings.items[i]->writer == role)
      words += ring_addresses(lowering->rings.items[i]);
  WALK_OPS(op, role->region) {
    words += holds_tile_ahead(op) ? LOAD_ADDRESSES : 0;
  }
  return smaller(words, registers_at_entry(lowering, 1) / 10);
}

static bool is_swizzled(const Value *factor) {
  return value_is_shared(factor) && factor->buffer->panels.is_swizzled;
}

// Threads that read a swizzled factor keep an address for each of a row's steps, all through the
// outermost loop. The overhead covers those of a few factors.
static int fragment_addresses(const Role *role) {
  enum { FOR_EACH_FACTOR = 4, COVERED_FACTORS = 4 };
  int most = 0;
  WALK_OPS(loop, role->region) {
    if (loop->code != OP_FOR || op_is_grid_loop(loop))
      continue;
    int factors = 0;
    WALK_OPS(op, loop_body(loop)) {
      if (op_is(op, WHOLE_DOT))
        factors += is_swizzled(dot_left(op)) + is_swizzled(dot_right(op));
    }
    most = larger(most, factors);
  }
  return FOR_EACH_FACTOR * larger(most - COVERED_FACTORS, 0);
}

// An adaptive load that runs ahead holds a word more for each piece, and its shift. An adaptive
// copy may pass through registers, which counts if asynchronous products or the chains of a
// function hold theirs meanwhile.
static int adaptive_words(const Role *role) {
  enum { FOR_EACH_PIECE = 2, BESIDE_FUNCTIONS = 16, BESIDE_STARTED_PRODUCTS = 40 };
  int loads = 0, copy = 0;
  bool has_copy = false;
  WALK_OPS(op, role->region) {
    if (!loop_around(op->block))
      continue;
    if (op_is(op, FUNCTION) || op->code == OP_DOT_START)
      copy = larger(copy, op->code == OP_DOT_START ? BESIDE_STARTED_PRODUCTS : BESIDE_FUNCTIONS);
    if (!op_is(op, ACCESS) || !access_adapts(op))
      continue;
    has_copy |= op->code == OP_COPY;
    if (op->code == OP_LOAD && op->slice.is_guarded)
      loads += FOR_EACH_PIECE * layout_size(op_result(op)->layout) / op->slice.width;
  }
  return loads + (has_copy ? copy : 0);
}

// TMA takes neither a tile that a limit cuts, nor a side load.
static bool copies_by_threads(const Lowering *lowering, const Role *producer) {
  WALK_OPS(op, producer->region) {
    if (op->code == OP_COPY && (!op_buffer(op)->box_rows || access_has_limit(lowering, op)))
      return true;
  }
  return false;
}

static int registers_needed(const Lowering *lowering, const Role *role) {
  if (role->is_one_thread)
    return copies_by_threads(lowering, role) ? COPYING_PRODUCER : OVERHEAD;
  return register_pressure(lowering, role) + OVERHEAD + copy_addresses(lowering, role) +
         fragment_addresses(role) + adaptive_words(role);
}

static int shortfall(const Role *role) {
  return role->registers_needed - role->registers;
}

// Of the roles that hold tiles, the one that is worst off.
static const Role *neediest_role(const Lowering *lowering) {
  const Role *neediest = lowering_main_role(lowering);
  for (int i = 0; i < lowering->roles.count; i++) {
    const Role *role = lowering->roles.items[i];
    if (!role->is_one_thread && shortfall(role) > shortfall(neediest))
      neediest = role;
  }
  return neediest;
}

// ---- Moving registers between roles. A pool counts the registers of one thread a warpgroup.

// A role that holds no tiles has registers to give. Null if there is none, or they cannot move.
static Role *find_donor(const Lowering *lowering) {
  if (!platform_has(lowering->platform, PTX_TAKE_REGISTERS))
    return NULL;
  Role *donor = NULL;
  for (int i = 0; i < lowering->roles.count; i++) {
    Role *role = lowering->roles.items[i];
    if (role->warps % WARPGROUP_WARPS)
      return NULL;
    if (role->is_one_thread)
      donor = role;
  }
  return donor;
}

// ptxas holds each instruction to the count at entry, whatever its role takes later (error C7602).
static int least_entry_registers(const Lowering *lowering) {
  enum { BESIDE_SUMS = 32 };
  int least = 0;
  WALK_OPS(op, lowering->kernel->top) {
    if (!op_is(op, STARTED_DOT))
      continue;
    const Product *product = op_product(op);
    const MatrixInstruction *row = product->instruction;
    int bytes = row->m * product->instruction_n * element_info[row->accumulator.element].bytes;
    least = larger(least, bytes / (4 * WARPGROUP_WARPS * WARP_SIZE) + BESIDE_SUMS);
  }
  return round_up(least, REGISTER_GRANULARITY);
}

// No more than the roles could use, or their instructions need.
static int choose_entry_registers(const Lowering *lowering, int blocks) {
  int warpgroups = 0, usable_pool = 0;
  for (int i = 0; i < lowering->roles.count; i++) {
    const Role *role = lowering->roles.items[i];
    warpgroups += role_warpgroups(role);
    usable_pool += role_warpgroups(role) * (role->is_one_thread ? LEAST_REGISTERS : MOST_REGISTERS);
  }
  int usable = round_up(usable_pool / warpgroups, REGISTER_GRANULARITY);
  usable = larger(usable, least_entry_registers(lowering));
  int available = registers_at_entry(lowering, blocks);
  return smaller(available - available % REGISTER_GRANULARITY, usable);
}

// The role that is worst off, among those that can take one more step from the pool; or null.
static Role *next_to_grow(const Lowering *lowering, int pool) {
  Role *next = NULL;
  for (int i = 0; i < lowering->roles.count; i++) {
    Role *role = lowering->roles.items[i];
    bool can_grow = !role->is_one_thread && role->registers < MOST_REGISTERS &&
                    role_warpgroups(role) * REGISTER_GRANULARITY <= pool;
    if (can_grow && (!next || shortfall(role) > shortfall(next)))
      next = role;
  }
  return next;
}

// The roles take exactly what the block starts with: a larger request would hang.
static void move_registers(Lowering *lowering, Role *donor, int kept, int blocks) {
  lowering->entry.blocks_per_sm = blocks;
  lowering->entry_registers = choose_entry_registers(lowering, blocks);
  int pool = 0;
  for (int i = 0; i < lowering->roles.count; i++) {
    Role *role = lowering->roles.items[i];
    role->registers = role == donor ? kept : LEAST_REGISTERS;
    pool += role_warpgroups(role) * (lowering->entry_registers - role->registers);
  }
  for (Role *role = next_to_grow(lowering, pool); role; role = next_to_grow(lowering, pool)) {
    role->registers += REGISTER_GRANULARITY;
    pool -= role_warpgroups(role) * REGISTER_GRANULARITY;
  }
  donor->registers += pool / role_warpgroups(donor);
}

// Two blocks on an SM, if that leaves each role some registers to spare.
static void divide_registers(Lowering *lowering, Role *donor, int most_blocks) {
  bool has_room_for_two = registers_at_entry(lowering, 2) >= least_entry_registers(lowering);
  move_registers(lowering, donor, donor->registers_needed,
                 has_room_for_two ? smaller(most_blocks, 2) : 1);
  if (shortfall(neediest_role(lowering)) + OVERHEAD > 0)
    move_registers(lowering, donor, donor->registers_needed, 1);
  if (shortfall(neediest_role(lowering)) + OVERHEAD > 0) // Its spills would cost more.
    move_registers(lowering, donor, LEAST_REGISTERS, 1);
}

// ---- How far the count can be trusted

static bool takes_uncounted_registers(const Op *op) {
  if (op->code == OP_COPY)
    return op_ring(op)->completion != COMPLETION_COPY_GROUPS || access_adapts(op);
  return op_is(op, WHOLE_DOT) && !matrix_uses_tensor_cores(op_product(op)->instruction);
}

static Closeness closeness_of(const Lowering *lowering) {
  if (lowering_has(lowering, OP_DOT_START))
    return CLOSENESS_EXACT;
  bool has_product = false, has_chains = false;
  WALK_OPS(op, lowering->kernel->top) {
    if (takes_uncounted_registers(op))
      return CLOSENESS_ROUGH;
    has_product |= op_is(op, WHOLE_DOT);
    has_chains |= op_is(op, FUNCTION) || op->code == OP_REDUCE;
  }
  if (!has_product || !lowering->rings.count)
    return CLOSENESS_ROUGH;
  return has_chains && lowering_has(lowering, OP_DIMENSION) ? CLOSENESS_FAIR : CLOSENESS_CLOSE;
}

// The most that the count may come to without fear of a spill, as found with ptxas 12.9 and 13.5.
// Near it, a loop of one slot computes its addresses anew, so the count is then too high.
static int safe_registers(const Lowering *lowering, int limit) {
  switch (lowering->estimate.closeness) {
  case CLOSENESS_ROUGH: return limit * 90 / 100;
  case CLOSENESS_FAIR: return limit * (lowering_deepest_ring(lowering) > 1 ? 92 : 95) / 100;
  case CLOSENESS_CLOSE: return limit * 98 / 100;
  case CLOSENESS_EXACT: break;
  }
  return limit - REGISTER_GRANULARITY;
}

// Left to itself, ptxas may take so many registers that an SM holds fewer blocks than were planned.
// It is held to those only where the count can tell that it will not spill for it.
static bool can_promise_blocks(const Lowering *lowering) {
  return lowering->estimate.closeness != CLOSENESS_ROUGH &&
         lowering->choices.aligned != ALIGNED_NONE && !lowering_is_specialised(lowering) &&
         !lowering_has(lowering, OP_DOT_START);
}

// ---- Blocks on an SM

static int blocks_by_promised_registers(const Lowering *lowering, int needed) {
  int given = smaller(needed + SPARE_REGISTERS, registers_at_entry(lowering, 1));
  return occupancy_of(lowering->platform.target, lowering->entry.threads, given, 0).blocks;
}

// Where nothing holds it back, ptxas takes more registers than it needs, to hide latencies. The
// count is too rough to follow them into the SM's partitions.
static int blocks_by_registers(const Lowering *lowering) {
  int needed = neediest_role(lowering)->registers_needed;
  if (lowering->estimate.are_blocks_promised)
    return blocks_by_promised_registers(lowering, needed);
  int extra = lowering_has(lowering, OP_DOT) ? FRAGMENTS_AHEAD : needed / 8;
  int taken = smaller(needed + extra, registers_at_entry(lowering, 1));
  int each = round_up(taken, REGISTER_GRANULARITY);
  return lowering->platform.target->registers_per_sm / (each * lowering->entry.threads);
}

void fit_blocks(Lowering *lowering) {
  const Target *target = lowering->platform.target;
  Entry *entry = &lowering->entry;
  int shared_bytes = entry->shared_bytes;
  int most_blocks = larger(occupancy_of(target, entry->threads, 0, shared_bytes).blocks, 1);
  Role *donor = find_donor(lowering);
  if (donor)
    divide_registers(lowering, donor, most_blocks);
  else
    entry->blocks_per_sm = larger(smaller(most_blocks, blocks_by_registers(lowering)), 1);

  const Role *neediest = neediest_role(lowering);
  Estimate *estimate = &lowering->estimate;
  estimate->registers = neediest->registers_needed;
  estimate->register_limit = donor ? neediest->registers : registers_at_entry(lowering, 1);
  estimate->may_spill = estimate->registers > safe_registers(lowering, estimate->register_limit);
  estimate->is_near_limit = estimate->closeness == CLOSENESS_CLOSE &&
                            estimate->registers > estimate->register_limit * 93 / 100;
  estimate->shared_blocks = occupancy_by_shared(target, shared_bytes);
}

void budget_registers(Lowering *lowering) {
  const Roles *roles = &lowering->roles;
  lowering->estimate.closeness = closeness_of(lowering);
  lowering->estimate.are_blocks_promised = can_promise_blocks(lowering);
  for (int i = 0; i < roles->count; i++)
    lowering->entry.threads += role_threads(roles->items[i]);
  for (int i = 0; i < roles->count; i++)
    roles->items[i]->registers_needed = registers_needed(lowering, roles->items[i]);
  fit_blocks(lowering);
}
