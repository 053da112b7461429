// Checks the protocol of rings (see lowered.h) on every path through a kernel.
//
// Rings are checked one at a time. What a ring has been through is a small State, so the checker
// can follow the program with every state that reaches it: into both sides of a branch, and round a
// loop until no new state appears. Once the roles are split no path has both ends of a ring that
// joins two, and ring_counts.c compares the ends instead.
#include "ir/lowered.h"
#include "ir/ring_counts.h"
#include "ir/verify.h"

typedef struct State {
  // The writer's side.
  bool is_open;     // Within one role: fills may begin.
  bool is_acquired; // Between roles: the fill in hand has its slot.
  int written;      // How many buffers the fill in hand has written.
  int ahead;        // Slots that are filled, and not yet waited for.

  // The reader's side: the waits that took the last two slots. Null once the slot is given up.
  const Op *newest, *older;
  const Op *last_wait; // Even if its slot is given up.

  // The loop that the path is in or has just left, and whether an iteration of it has ended.
  const Op *loop;
  bool has_iterated;
  int prologue_trips; // Those that have begun, within a prologue.
} State;

// The path goes on at `op`.
typedef struct Path {
  const Op *op;
  State state;
} Path;

typedef struct Checker {
  const Kernel *kernel;
  const Ring *ring;
  bool has_releases;
  LIST(Path) paths; // All that have been found, whether followed yet or not.
} Checker;

static bool states_equal(const State *a, const State *b) {
  return a->is_open == b->is_open && a->is_acquired == b->is_acquired && a->written == b->written &&
         a->ahead == b->ahead && a->newest == b->newest && a->older == b->older &&
         a->last_wait == b->last_wait && a->loop == b->loop && a->has_iterated == b->has_iterated &&
         a->prologue_trips == b->prologue_trips;
}

static void add_path(Checker *checker, const Op *op, State state) {
  for (int i = 0; i < checker->paths.count; i++)
    if (checker->paths.items[i].op == op && states_equal(&checker->paths.items[i].state, &state))
      return;
  LIST_PUSH(checker->kernel->arena, &checker->paths, (Path){op, state});
}

// ---- Rules that hold on any path

static const char *check_ring(const Ring *ring) {
  bool counts_bytes = ring->completion == COMPLETION_BYTE_COUNT;
  if (counts_bytes != ring->writer->is_one_thread)
    return "a ring's writer is one thread if TMA fills it, and only then";
  if (ring->reader->is_one_thread)
    return "a ring's reader must be whole warps";
  return NULL;
}

static const char *check_place(const Op *op) {
  const Ring *ring = op_ring(op);
  if (op_role(op) != ring_op_side(op))
    return "it stands in a role that does not have this side of the ring";
  if (op->code == OP_PUT && ring->completion == COMPLETION_BYTE_COUNT)
    return "only TMA's copies add to a count of bytes";
  bool hands_over = op->code == OP_ACQUIRE || op->code == OP_RELEASE || op->code == OP_DRAIN;
  if (hands_over && !ring_joins_roles(ring))
    return "it needs a ring between two roles";
  if ((op->code == OP_OPEN || op->code == OP_CLOSE) && ring_joins_roles(ring))
    return "it needs a ring within one role";
  return check_ring(ring);
}

// ---- What each op does to a state

// Whether the paths through this op pass both the fills and the waits of its ring.
static bool sees_both_ends(const Op *op) {
  return !ring_joins_roles(op_ring(op)) || !block_role(op->block);
}

static bool is_filling(const State *state) {
  return state->is_acquired || state->written > 0;
}

static int slots_held(const State *state) {
  return (state->newest != NULL) + (state->older != NULL);
}

static const char *open_ring(State *state) {
  if (is_filling(state) || state->ahead)
    return "the ring is opened again with a fill outstanding";
  state->is_open = true;
  state->newest = NULL;
  return NULL;
}

static const char *close_ring(State *state) {
  if (!state->is_open)
    return "the ring is not open";
  if (is_filling(state))
    return "a fill is not committed";
  state->is_open = false;
  state->ahead = 0;
  return NULL;
}

static const char *acquire_slot(State *state) {
  if (is_filling(state))
    return "a fill is not committed";
  state->is_acquired = true;
  return NULL;
}

static const char *write_buffer(const Op *op, State *state) {
  const Ring *ring = op_ring(op);
  if (!state->is_open && !state->is_acquired)
    return "a fill must begin with an `acquire`, or follow an `open`";
  if (state->written == ring->buffers.count || op_buffer(op) != ring->buffers.items[state->written])
    return "a fill must write each of the ring's buffers once, in order";
  // A writer in another role waits for the slots that the reader holds.
  int taken = state->ahead + (ring_joins_roles(ring) ? 0 : slots_held(state));
  if (taken == ring->slots)
    return "more slots are filled than the ring has";
  state->written++;
  return NULL;
}

static const char *commit_fill(const Op *op, State *state) {
  if (state->written < op_ring(op)->buffers.count)
    return "a fill must write each of the ring's buffers once, in order";
  state->is_acquired = false;
  state->written = 0;
  if (sees_both_ends(op))
    state->ahead++;
  return NULL;
}

static const char *take_slot(const Checker *checker, const Op *wait, State *state) {
  if (sees_both_ends(wait)) {
    if (!state->ahead)
      return "it waits for a slot that nothing has filled";
    state->ahead--;
  }
  if (ring_joins_roles(checker->ring) && checker->has_releases) {
    if (slots_held(state) == checker->ring->slots)
      return "more slots are held than the ring has";
    if (state->older)
      return "a slot is never released";
    state->older = state->newest;
  }
  state->newest = state->last_wait = wait;
  return NULL;
}

static const char *release_slot(const Op *release, State *state) {
  const Op **held = release->release.frees_older ? &state->older : &state->newest;
  if (!*held)
    return "it releases a slot that is not held";
  *held = NULL;
  return NULL;
}

// The guards `from < index` in a loop, and `from < to` after it, both ask this.
static bool asks_whether_iterated(const Value *guard, const Op *loop) {
  if (!loop || !value_is(guard, OP_LESS) || op_operand(guard->op, 0) != loop_from(loop))
    return false;
  const Value *bound = op_operand(guard->op, 1);
  bool is_inside = block_contains(loop_body(loop), guard->op->block);
  return bound == (is_inside ? loop_index(loop) : loop_to(loop));
}

static const char *release_if_guard_holds(Checker *checker, const Op *release, State *state) {
  const Value *guard = release_guard(release);
  if (guard && asks_whether_iterated(guard, state->loop))
    return state->has_iterated ? release_slot(release, state) : NULL;
  if (guard)
    add_path(checker, release->next, *state);
  return release_slot(release, state);
}

static const char *apply_ring_op(Checker *checker, const Op *op, State *state) {
  switch (op->code) {
  case OP_OPEN: return open_ring(state);
  case OP_CLOSE: return close_ring(state);
  case OP_ACQUIRE: return acquire_slot(state);
  case OP_COPY:
  case OP_PUT: return write_buffer(op, state);
  case OP_COMMIT: return commit_fill(op, state);
  case OP_WAIT: return take_slot(checker, op, state);
  case OP_RELEASE: return checker->has_releases ? release_if_guard_holds(checker, op, state) : NULL;
  default: return NULL;
  }
}

static bool is_tile_of(const Ring *ring, const Value *value) {
  return value_is(value, OP_WAIT) && op_ring(value->op) == ring;
}

static const char *check_reads(const Checker *checker, const Op *op, const State *state) {
  if (ring_joins_roles(checker->ring) && !checker->has_releases)
    return NULL;
  for (int i = 0; i < op->operands.count; i++) {
    const Value *tile = op_operand(op, i);
    if (!is_tile_of(checker->ring, tile))
      continue;
    // In a loop the older slot may be this same wait's, but then from the iteration before.
    bool is_held =
        tile->op == state->newest || (tile->op == state->older && tile->op != state->last_wait);
    if (!is_held)
      return "it reads a tile whose slot has been given up";
  }
  return NULL;
}

static const char *check_end(const Checker *checker, const State *state) {
  if (is_filling(state))
    return "a fill is not committed";
  if (state->ahead)
    return "a fill is never waited for";
  if (ring_joins_roles(checker->ring) && checker->has_releases && slots_held(state))
    return "a slot is never released";
  return NULL;
}

// ---- Following the paths

static bool touches_ring(const Op *op, const Ring *ring) {
  if (op_ring(op) == ring)
    return true;
  for (int i = 0; i < op->operands.count; i++)
    if (is_tile_of(ring, op_operand(op, i)))
      return true;
  FOR_EACH_REGION (region, op) {
    for (const Op *inner = region->first; inner; inner = inner->next)
      if (touches_ring(inner, ring))
        return true;
  }
  return false;
}

// At its head, a loop either runs its body or ends.
static void branch_at_head(Checker *checker, const Op *loop, State state, bool has_iterated) {
  state.loop = loop;
  state.has_iterated = has_iterated;
  if (loop->loop.kind == LOOP_PROLOGUE) {
    bool goes_on = state.prologue_trips < loop->loop.trips;
    state.prologue_trips = goes_on ? state.prologue_trips + 1 : 0;
    add_path(checker, goes_on ? loop_body(loop)->first : loop->next, state);
    return;
  }
  add_path(checker, loop_body(loop)->first, state);
  add_path(checker, loop->next, state);
}

static void enter_regions(Checker *checker, const Op *op, State state) {
  if (op_repeats(op)) {
    branch_at_head(checker, op, state, false);
    return;
  }
  FOR_EACH_REGION (region, op) {
    add_path(checker, region->first, state);
  }
}

static void leave_region(Checker *checker, const Op *owner, State state) {
  if (op_repeats(owner))
    branch_at_head(checker, owner, state, true);
  else
    add_path(checker, owner->next, state);
}

// Follows a path to its next fork, where it adds the paths that go on. `first` is the ring's first
// op, which takes the blame for what is left undone at the kernel's end.
static const char *follow(Checker *checker, Path path, const Op *first) {
  State *state = &path.state;
  for (const Op *op = path.op; op; op = op->next) {
    if (op->code == OP_YIELD) {
      leave_region(checker, op->block->owner, *state);
      return NULL;
    }
    if (!touches_ring(op, checker->ring))
      continue;
    if (op_has_regions(op)) {
      enter_regions(checker, op, *state);
      return NULL;
    }
    const char *rule = check_reads(checker, op, state);
    if (!rule && op_ring(op) == checker->ring)
      rule = apply_ring_op(checker, op, state);
    if (rule)
      return ir_fault(checker->kernel, op, rule);
  }
  const char *rule = check_end(checker, state);
  return rule ? ir_fault(checker->kernel, first, rule) : NULL;
}

static const char *check_paths(const Kernel *kernel, const Op *first, bool has_releases) {
  Checker checker = {.kernel = kernel, .ring = op_ring(first), .has_releases = has_releases};
  add_path(&checker, kernel->top->first, (State){0});
  for (int i = 0; i < checker.paths.count; i++) {
    const char *fault = follow(&checker, checker.paths.items[i], first);
    if (fault)
      return fault;
  }
  if (!sees_both_ends(first) && ring_counts_differ(kernel, checker.ring))
    return ir_fault(kernel, first, "the ring's fills and waits differ in number");
  return NULL;
}

typedef LIST(const Op *) RingOps;

static bool has_op_of(const RingOps *ops, const Ring *ring) {
  for (int i = 0; i < ops->count; i++)
    if (op_ring(ops->items[i]) == ring)
      return true;
  return false;
}

const char *ir_verify_rings(const Kernel *kernel, bool has_releases) {
  RingOps firsts = {0}; // Of each ring.
  WALK_OPS(op, kernel->top) {
    if (!op_ring(op) || op_is(op, CURSOR))
      continue;
    const char *rule = check_place(op);
    if (rule)
      return ir_fault(kernel, op, rule);
    if (!has_op_of(&firsts, op_ring(op)))
      LIST_PUSH(kernel->arena, &firsts, op);
  }
  for (int i = 0; i < firsts.count; i++) {
    const char *fault = check_paths(kernel, firsts.items[i], has_releases);
    if (fault)
      return fault;
  }
  return NULL;
}
