// A side load is a load in a loop that is no product's factor: a row of scales, a tile of biases, a
// scalar. It takes a buffer in the ring of the factors beside it, and so adds no wait:
//
//     %a = load a[...]                          %a, %s = wait ring0
//     %p = dot %a, ...                   =>     %p = dot %a, ...
//     %s = load scales[...]                     %t = unshare %s
//     multiply %p, %s                           multiply %p, %t
//
// Threads copy it even where TMA fills the rest of the slot, since TMA would ask more of the tensor
// than the load did, and so send some calls to the slower entry.
#include "backends/schedule/sides.h"

enum {
  LARGEST_SMALL_BYTES = 4096,
  MOST_NARROW_ELEMENTS = 1024, // Of a tile that may have to be copied an element at a time.
};

// ---- Moving a load up

// The op of `block` that is `op`, or holds it.
static Op *ancestor_in(const Block *block, Op *op) {
  while (op->block != block)
    op = op->block->owner;
  return op;
}

// Both are ops of one block.
static bool comes_before(const Op *a, const Op *b) {
  for (const Op *op = a->next; op; op = op->next)
    if (op == b)
      return true;
  return false;
}

typedef struct Hoist {
  Builder place;
  bool *is_late; // By id: it is defined at the place or after it.
  bool is_stuck;
} Hoist;

static void mark_late_values(Hoist *hoist) {
  const Block *block = hoist->place.block;
  for (const Op *op = hoist->place.before; op; op = op_walk_next(op, block))
    for (int i = 0; i < op->results.count; i++)
      hoist->is_late[op->results.items[i]->id] = true;
}

static bool is_late(void *context, const Value *value) {
  const Hoist *hoist = context;
  return !hoist->is_stuck && hoist->is_late[value->id];
}

static void move_up(void *context, Value *value) {
  Hoist *hoist = context;
  hoist->is_stuck |= op_has_regions(value->op);
  hoist->is_late[value->id] = false;
  if (!hoist->is_stuck)
    op_move(&hoist->place, value->op);
}

// Moves a foreseeable load to just before `place`, with the work that it needs. False if it needs
// the result of a later `if`.
static bool hoist(Lowering *lowering, Op *load, Op *place) {
  Hoist hoist = {.place = builder_before(lowering->kernel, place),
                 .is_late = ARENA_ARRAY(lowering->arena, bool, lowering->kernel->value_count)};
  mark_late_values(&hoist);
  SourceWalk walk = {lowering->arena, is_late, move_up, &hoist, {0}};
  for (int i = 0; i < load->operands.count; i++)
    walk_sources(&walk, op_operand(load, i));
  if (!hoist.is_stuck)
    op_move(&hoist.place, load);
  return !hoist.is_stuck;
}

// ---- One side load

static int element_count(const Op *load) {
  Type type = op_result(load)->type;
  return larger(type.rows * type.columns, 1);
}

static int element_bytes(const Op *load) {
  return element_info[op_result(load)->type.element].bytes;
}

static bool is_small(const Op *load) {
  return element_count(load) * element_bytes(load) <= LARGEST_SMALL_BYTES;
}

static bool is_async_piece(int bytes) {
  return bytes >= copy_instructions[COPY_ASYNC].least_bytes;
}

// Whether cp.async can move it, at least if the tensor turns out to be aligned.
static bool may_have_async_pieces(const Op *load) {
  int columns = strip_width(load->slice.extents[load->slice.rank - 1]);
  return is_async_piece(larger(columns, 1) * element_bytes(load));
}

static bool has_wide_rows(const Op *load) {
  return access_sure_width(load) * element_bytes(load) == WIDEST_ACCESS;
}

static ReasonKind reason_against(const Lowering *lowering, const Op *load, const bool *steers) {
  if (steers[op_result(load)->id])
    return REASON_STEERS;
  if (access_gathers(load) && !has_wide_rows(load))
    return REASON_NARROW_PIECES;
  if (lowering->choices.stages <= 1)
    return REASON_ONE_STAGE;
  if (!lowering_uses(lowering, SCHEDULE_SIDES) ||
      lowering->choices.sides < (is_small(load) ? SIDES_SMALL : SIDES_ALL))
    return REASON_PLAN_KEEPS_LOAD;
  if (!is_async_piece(access_sure_width(load) * element_bytes(load)) &&
      element_count(load) > MOST_NARROW_ELEMENTS)
    return REASON_NARROW_PIECES;
  return REASON_NONE;
}

static Op *find_first_user(const Op *load) {
  Op *op = load->next;
  while (!op_uses(op, op_result(load)))
    op = op->next;
  return op;
}

// Gives the load a buffer, from which its users then read it.
static void read_from_buffer(Lowering *lowering, Op *load, Op *first_user) {
  Value *loaded = op_result(load);
  Builder at = builder_before(lowering->kernel, first_user);
  at.location = load->location;
  value_replace(loaded, build(&at, OP_UNSHARE, loaded->type, loaded, NULL, NULL));
  Type type = type_is_tile(loaded->type) ? loaded->type : (Type){loaded->type.element, 1, 1};
  value_set_buffer(loaded, lowering_add_buffer(lowering, type));
  buffer_arrange(loaded->buffer, type.rows > 1);
}

static void join(Lowering *lowering, Group *group, Op *load) {
  LIST_PUSH(lowering->arena, &group->loads, load);
  group->side_count++;
  CopyMethod method = may_have_async_pieces(load) ? COPY_ASYNC : COPY_SYNC;
  REMARK(lowering, REMARK_APPLIED, load->location,
         {SUBJECT_SIDE_LOAD, .copy = {.method = method,
                                      .tensor = lowering_tensor(lowering, load)->name,
                                      .tile = op_result(load)->type}});
}

// ---- With the producer

// Of the producer's groups, the last whose slot has been taken when `user` runs, or else the first.
static Group *find_producer_group(const Scope *scope, const Op *user) {
  Group *latest = NULL, *first = NULL;
  for (int i = 0; i < scope->in_place.count; i++) {
    Group *group = &scope->in_place.items[i];
    if (group->method != COPY_TMA || group->first_user->block != scope->block)
      continue;
    if (!first || comes_before(group->first_user, first->first_user))
      first = group;
    if (!comes_before(user, group->first_user) &&
        (!latest || comes_before(latest->first_user, group->first_user)))
      latest = group;
  }
  return latest ? latest : first;
}

// A fill stands at its last load, and must come before the wait.
static bool hoist_group(Lowering *lowering, const Scope *scope, const Group *group, Op *place) {
  for (int i = 0; i < group->loads.count; i++) {
    Op *load = group->loads.items[i];
    if (comes_before(load, place))
      continue;
    if (!is_foreseeable(scope->foresight, op_result(load)) || !hoist(lowering, load, place))
      return false;
  }
  return true;
}

// A load that has its buffer already keeps it.
static bool join_producer_group(Lowering *lowering, Scope *scope, Op *load) {
  Op *user = find_first_user(load), *outer_user = ancestor_in(scope->block, user);
  Group *group = find_producer_group(scope, outer_user);
  if (!group || access_gathers(load)) // The producer holds no index tiles.
    return false;
  Op *place = comes_before(outer_user, group->first_user) ? outer_user : group->first_user;
  if (!hoist_group(lowering, scope, group, place) || !hoist(lowering, load, place))
    return false;
  if (!value_is_shared(op_result(load))) {
    read_from_buffer(lowering, load, user);
    place = place == user ? user->previous : place;
  }
  group->first_user = place;
  join(lowering, group, load);
  return true;
}

static void start_producer_group(Lowering *lowering, Scope *scope, Op *load) {
  Op *user = find_first_user(load);
  read_from_buffer(lowering, load, user);
  Group group = {.reader = lowering_role(lowering, load),
                 .method = COPY_TMA,
                 .first_user = user->previous,
                 .last_user = user->previous};
  join(lowering, &group, load);
  LIST_PUSH(lowering->arena, &scope->in_place, group);
}

// ---- With the threads' own copies

static Group *find_async_group(const Scope *scope) {
  for (int i = 0; i < scope->ahead->count; i++)
    if (scope->ahead->items[i].method == COPY_ASYNC && scope->ahead->items[i].loads.count)
      return &scope->ahead->items[i];
  return NULL;
}

// In a loop with no product a wide load is the main work, and worth a ring and its barrier.
static bool deserves_own_ring(const Lowering *lowering, const Scope *scope, const Op *load) {
  return lowering->choices.sides == SIDES_ALL && lowering->choices.copy >= COPY_ASYNC &&
         has_wide_rows(load) && !scope->ahead->count && !block_has(scope->block, OP_DOT) &&
         !block_has(scope->block, OP_FOR);
}

static ReasonKind join_async_group(Lowering *lowering, const Scope *scope, Op *load) {
  Group *group = find_async_group(scope);
  if (deserves_own_ring(lowering, scope, load)) {
    Group own = {.reader = lowering_role(lowering, load), .method = COPY_ASYNC, .runs_ahead = true};
    LIST_PUSH(lowering->arena, scope->ahead, own);
    group = &scope->ahead->items[0];
  }
  if (!group)
    return REASON_NO_RING;
  if (!may_have_async_pieces(load))
    return REASON_NARROW_PIECES;
  read_from_buffer(lowering, load, find_first_user(load));
  op_result(load)->buffer->is_conditional = load->block != scope->block && !is_small(load);
  join(lowering, group, load);
  return REASON_NONE;
}

// ---- A scope's side loads

static bool has_producer_group(const Scope *scope) {
  for (int i = 0; i < scope->in_place.count; i++)
    if (scope->in_place.items[i].method == COPY_TMA)
      return true;
  return false;
}

// Returns whether the load is settled, one way or the other.
static bool settle(Lowering *lowering, Scope *scope, Op *load, const bool *steers) {
  ReasonKind reason = foresight_obstacle(scope->foresight, op_result(load));
  if (reason != REASON_NONE)
    return !decline(lowering, load, SUBJECT_LOADS_AHEAD, reason);
  reason = reason_against(lowering, load, steers);
  if (reason != REASON_NONE)
    return !decline(lowering, load, SUBJECT_SIDE_LOAD, reason);

  // A large tile would keep the factors waiting. A small one costs less in every iteration than a
  // ring of its own would in some.
  bool is_branch = scope->block->owner->code == OP_IF;
  if (is_small(load) && join_producer_group(lowering, scope, load))
    return true;
  if (is_branch)
    return false;
  bool has_producer = has_producer_group(scope) || lowering_producer(lowering);
  if (!find_async_group(scope) && has_producer && !access_gathers(load)) {
    start_producer_group(lowering, scope, load);
    return true;
  }
  reason = join_async_group(lowering, scope, load);
  if (reason != REASON_NONE)
    decline(lowering, load, SUBJECT_SIDE_LOAD, reason);
  return true;
}

// A factor's tile that is too small for TMA would cost the consumers a barrier in each iteration.
static void hand_small_tiles_to_producer(Lowering *lowering, Scope *scope) {
  Group *group = find_async_group(scope);
  if (!group || lowering->choices.sides == SIDES_NONE || !lowering_uses(lowering, SCHEDULE_SIDES))
    return;
  int kept = 0;
  for (int i = 0; i < group->loads.count; i++) {
    Op *load = group->loads.items[i];
    bool suits = is_small(load) && !access_adapts(load) && !op_result(load)->buffer->feeds_async &&
                 load->block == scope->block;
    if (!suits || !join_producer_group(lowering, scope, load))
      group->loads.items[kept++] = load;
  }
  group->loads.count = kept;
}

// The loads before a wide one can then join the ring that it starts.
static void put_wide_load_first(const Lowering *lowering, Scope *scope, const bool *steers) {
  Op **loads = scope->sides.items;
  for (int i = 0; i < scope->sides.count; i++) {
    Op *load = loads[i];
    if (is_foreseeable(scope->foresight, op_result(load)) &&
        reason_against(lowering, load, steers) == REASON_NONE &&
        deserves_own_ring(lowering, scope, load)) {
      loads[i] = loads[0];
      loads[0] = load;
      return;
    }
  }
}

void group_side_loads(Lowering *lowering, Scope *scope, const bool *steers) {
  if (!scope->foresight)
    return;
  if (scope->block->owner->code == OP_FOR) {
    hand_small_tiles_to_producer(lowering, scope);
    if (!lowering_producer(lowering))
      put_wide_load_first(lowering, scope, steers);
  }
  int unsettled = 0;
  for (int i = 0; i < scope->sides.count; i++)
    if (!settle(lowering, scope, scope->sides.items[i], steers))
      scope->sides.items[unsettled++] = scope->sides.items[i];
  scope->sides.count = unsettled;
}
