// Turns each load into shared memory into the ops of a ring (see ir/lowered.h), in one of three
// schedules:
//   - produced: the fill stays where the load was, and the producer will take it from there;
//   - ahead: in a loop, each iteration fills the slot of a later one;
//   - in place: the fill stays, and only the wait moves down to the first use.
#include "backends/schedule/copies.h"
#include "backends/schedule/schedule.h"

typedef LIST(Op *) Loads;

typedef struct Pending {
  Op *load, *first_user, *last_user;
  CopyMethod method;
  bool runs_ahead;
} Pending;

enum { MOST_PREFETCHED_WORDS = 48, MOST_PREFETCHED_PIECES = 16 };

// By id, whether each value of a loop's body can be computed for a later iteration.
static const bool *find_foreseeable(const Lowering *lowering, const Block *body) {
  bool *is_foreseeable = ARENA_ARRAY(lowering->arena, bool, lowering->kernel->value_count);
  is_foreseeable[body->arguments.items[0]->id] = true;
  for (const Op *op = body->first; op; op = op->next) {
    bool can_repeat = op_is(op, PURE) || (op->code == OP_LOAD &&
                                          lowering_tensor(lowering, op)->direction == DIRECTION_IN);
    for (int i = 0; can_repeat && i < op->operands.count; i++)
      can_repeat = value_block(op_operand(op, i)) != body || is_foreseeable[op_operand(op, i)->id];
    if (can_repeat)
      is_foreseeable[op_result(op)->id] = true;
  }
  return is_foreseeable;
}

// A `copy` of the load's slice, or a `load` of it into registers, as `map` has its operands.
static Op *build_read(Builder *builder, Opcode code, const Op *load, ValueMap *map, Value *guard) {
  for (int i = 0; guard && i < load->operands.count; i++)
    build_copy_of_value(builder, load->block, op_operand(load, i), map);
  Op *read = build_op(builder, code);
  read->location = load->location;
  read->slice = load->slice;
  read->slice.is_guarded = guard != NULL;
  for (int i = 0; i < load->operands.count; i++)
    op_add_operand(builder->kernel, read, value_map_get(map, op_operand(load, i)));
  if (guard)
    op_add_operand(builder->kernel, read, guard);
  if (code == OP_COPY)
    read->transfer.buffer = op_result(load)->buffer;
  return read;
}

// Where registers can move between roles, they do so by the warpgroup.
static const Role *find_or_add_producer(Lowering *lowering) {
  if (lowering_producer(lowering))
    return lowering_producer(lowering);
  int warps = platform_has(lowering->platform, PTX_TAKE_REGISTERS) ? WARPGROUP_WARPS : 1;
  Role *producer = lowering_add_role(lowering, "producer", warps);
  producer->is_one_thread = true;
  return producer;
}

static Ring *add_ring(Lowering *lowering, const Loads *loads, Completion kind, int slots) {
  Ring *ring = ARENA_NEW(lowering->arena, Ring);
  *ring = (Ring){.id = lowering->rings.count, .completion = kind, .slots = slots};
  ring->reader = lowering_role(lowering, loads->items[0]);
  ring->writer = kind == COMPLETION_BYTE_COUNT ? find_or_add_producer(lowering) : ring->reader;
  LIST_PUSH(lowering->arena, &lowering->rings, ring);
  for (int i = 0; i < loads->count; i++) {
    Buffer *buffer = op_result(loads->items[i])->buffer;
    buffer->ring = ring;
    LIST_PUSH(lowering->arena, &ring->buffers, buffer);
    if (kind == COMPLETION_BYTE_COUNT) {
      buffer_arrange(buffer, true);
      buffer->box_rows = smaller(buffer->type.rows, LONGEST_BOX_SIDE);
    }
  }
  return ring;
}

// The loads' results become the wait's, so their users need no change.
static Op *replace_by_wait(Builder *builder, const Loads *loads, Ring *ring) {
  Op *wait = build_ring_op(builder, OP_WAIT, ring);
  for (int i = 0; i < loads->count; i++) {
    Value *tile = op_result(loads->items[i]);
    tile->op = wait;
    LIST_PUSH(builder->kernel->arena, &wait->results, tile);
    op_remove(loads->items[i]);
  }
  return wait;
}

static void schedule_in_place(Lowering *lowering, const Loads *loads, Ring *ring, Op *first_user) {
  Builder fill = builder_before(lowering->kernel, loads->items[loads->count - 1]);
  ValueMap same = {.arena = lowering->arena};
  build_ring_op(&fill, ring_joins_roles(ring) ? OP_ACQUIRE : OP_OPEN, ring);
  for (int i = 0; i < loads->count; i++)
    build_read(&fill, OP_COPY, loads->items[i], &same, NULL);
  build_ring_op(&fill, OP_COMMIT, ring);
  Builder use = builder_before(lowering->kernel, first_user);
  replace_by_wait(&use, loads, ring);
}

// Points `map` at the iteration `distance` after `index`; returns whether the loop gets that far.
static Value *look_ahead(Builder *builder, const Op *loop, Value *index, int distance,
                         ValueMap *map) {
  Value *later =
      build_binary(builder, OP_ADD, index, build_constant(builder, ELEMENT_I32, distance));
  *map = (ValueMap){.arena = builder->kernel->arena};
  value_map_set(map, loop_index(loop), later);
  return build_binary(builder, OP_LESS, later, loop_to(loop));
}

static void fill_ahead(Builder *builder, const Loads *loads, Ring *ring, Value *index,
                       int distance) {
  ValueMap map;
  Value *guard = look_ahead(builder, loads->items[0]->block->owner, index, distance, &map);
  for (int i = 0; i < loads->count; i++)
    build_read(builder, OP_COPY, loads->items[i], &map, guard);
  build_ring_op(builder, OP_COMMIT, ring);
}

static Layout copy_layout(const Lowering *lowering, const Op *load) {
  return layout_blocked(op_result(load)->type, load->slice.width,
                        lowering_role(lowering, load)->warps);
}

static bool fits_in_registers(const Lowering *lowering, const Loads *loads) {
  int words = 0, pieces = 0;
  for (int i = 0; i < loads->count; i++) {
    const Op *load = loads->items[i];
    Layout layout = copy_layout(lowering, load);
    int count = layout_size(&layout) / load->slice.width;
    pieces += count;
    words += count *
             larger(load->slice.width * element_info[op_result(load)->type.element].bytes / 4, 1);
  }
  return words <= MOST_PREFETCHED_WORDS && pieces <= MOST_PREFETCHED_PIECES;
}

// The loads start at the top of the body, and reach shared memory only at its end.
static void fill_through_registers(Lowering *lowering, Builder *top, const Loads *loads,
                                   Ring *ring) {
  Block *body = top->block;
  ValueMap map;
  Value *guard = look_ahead(top, body->owner, body->arguments.items[0], ring->slots - 1, &map);
  Builder end = builder_before(lowering->kernel, body->last);
  for (int i = 0; i < loads->count; i++) {
    const Op *load = loads->items[i];
    Value *tile = op_add_result(lowering->kernel, build_read(top, OP_LOAD, load, &map, guard),
                                op_result(load)->type);
    tile->layout = lowering_keep_layout(lowering, copy_layout(lowering, load));
    Op *put = build_op(&end, OP_PUT);
    put->location = load->location;
    put->put.buffer = op_result(load)->buffer;
    op_add_operand(lowering->kernel, put, tile);
  }
  build_ring_op(&end, OP_COMMIT, ring);
}

static void schedule_ahead(Lowering *lowering, const Loads *loads, Ring *ring) {
  Kernel *kernel = lowering->kernel;
  Block *body = loads->items[0]->block;
  Op *loop = body->owner;
  Builder before = builder_before(kernel, loop), after = builder_after(kernel, loop);
  build_ring_op(&before, OP_OPEN, ring);
  for (int distance = 0; distance < ring->slots - 1; distance++)
    fill_ahead(&before, loads, ring, loop_from(loop), distance);
  build_ring_op(&after, OP_CLOSE, ring);

  Builder top = builder_at_start(kernel, body);
  while (top.before->code == OP_WAIT) // Waits side by side share one barrier.
    top.before = top.before->next;
  Op *above = top.before->previous;
  bool prefetches = ring->completion == COMPLETION_STORES && lowering->choices.prefetches &&
                    fits_in_registers(lowering, loads);
  if (prefetches)
    fill_through_registers(lowering, &top, loads, ring);
  else
    fill_ahead(&top, loads, ring, body->arguments.items[0], ring->slots - 1);
  top.before = above ? above->next : body->first;
  replace_by_wait(&top, loads, ring)->wait.pending = ring->slots - 2;
  REMARK(lowering, REMARK_APPLIED, loop->location,
         {SUBJECT_LOADS_AHEAD, .ring = {loads->count, ring->slots, prefetches}});
}

// A produced ring is deepest in an innermost loop, where a slot is used soonest.
static int produced_slots(const Lowering *lowering, const Pending *pending) {
  const Op *owner = pending->load->block->owner;
  while (owner->code == OP_IF)
    owner = owner->block->owner;
  if (owner->code != OP_FOR)
    return 1;
  return pending->last_user->code == OP_FOR ? smaller(lowering->choices.stages, 2)
                                            : lowering->choices.stages;
}

static void schedule(Lowering *lowering, const Loads *loads, const Pending *like) {
  int stages = lowering->choices.stages;
  Completion kind = like->method == COPY_ASYNC ? COMPLETION_COPY_GROUPS : COMPLETION_STORES;
  if (like->method == COPY_TMA) {
    Ring *ring = add_ring(lowering, loads, COMPLETION_BYTE_COUNT, produced_slots(lowering, like));
    schedule_in_place(lowering, loads, ring, like->first_user);
    REMARK(lowering, REMARK_APPLIED, loads->items[0]->location,
           {SUBJECT_PRODUCER_RING, .ring = {loads->count, ring->slots}});
  } else if (like->runs_ahead) {
    // A synchronous fill is over within its iteration, so more slots would gain nothing.
    bool is_deep = kind == COMPLETION_COPY_GROUPS || lowering->options->stages;
    schedule_ahead(lowering, loads, add_ring(lowering, loads, kind, is_deep ? stages : 2));
  } else {
    schedule_in_place(lowering, loads, add_ring(lowering, loads, kind, 1), like->first_user);
  }
}

// `is_foreseeable` is null if no load of this block may run ahead.
static Pending examine(Lowering *lowering, Op *load, const bool *is_foreseeable) {
  Pending pending = {.load = load, .method = select_copy(lowering, load)};
  for (Op *op = load->next; op; op = op->next)
    if (op_uses(op, op_result(load))) {
      pending.first_user = pending.first_user ? pending.first_user : op;
      pending.last_user = op;
    }
  if (pending.method != COPY_TMA && is_foreseeable) {
    pending.runs_ahead = is_foreseeable[op_result(load)->id];
    if (!pending.runs_ahead)
      REMARK_DETAIL(lowering, REMARK_DECLINED, load->location, {.kind = SUBJECT_LOADS_AHEAD},
                    {.kind = REASON_CARRIED_DEPENDENCE});
  }
  return pending;
}

static bool share_ring(const Pending *a, const Pending *b) {
  if (a->method != b->method || a->runs_ahead != b->runs_ahead)
    return false;
  return a->runs_ahead ||
         (a->method == COPY_TMA && a->first_user == b->first_user && a->last_user == b->last_user);
}

// Copies finish in the order of their commits, so a wait may leave those committed after its own.
static void count_later_groups(Block *block) {
  for (Op *wait = block->first; wait; wait = wait->next) {
    if (wait->code != OP_WAIT || op_ring(wait)->completion != COMPLETION_COPY_GROUPS ||
        op_ring(wait)->slots > 1)
      continue;
    for (const Op *op = wait->previous; op_ring(op) != op_ring(wait); op = op->previous)
      wait->wait.pending += op->code == OP_COMMIT && ring_has_groups(op_ring(op));
  }
}

// A tile that only the next loop reads needs no wait of its own, if that loop starts by waiting
// for later fills of the same kind. The close keeps its buffer alive if the loop never runs.
static void leave_to_loop(Kernel *kernel, Op *wait) {
  Op *loop = wait->next;
  while (loop->code == OP_WAIT)
    loop = loop->next;
  const Op *first = loop->code == OP_FOR ? loop_body(loop)->first : NULL;
  if (!first || first->code != OP_WAIT || op_ring(first)->completion != op_ring(wait)->completion ||
      op_result(first)->buffer->feeds_async < op_result(wait)->buffer->feeds_async)
    return;
  for (const Op *op = loop->next; op; op = op->next)
    if (op_uses(op, op_result(wait)))
      return;
  op_ring(wait)->lands_with_next_loop = true;
  Builder after = builder_after(kernel, loop);
  while (after.before->code == OP_CLOSE)
    after.before = after.before->next;
  build_ring_op(&after, OP_CLOSE, op_ring(wait));
}

static void form_rings_in(Lowering *lowering, Block *block) {
  LIST(Pending) all = {0};
  FOR_EACH_OP(op, block) {
    FOR_EACH_REGION (region, op) {
      form_rings_in(lowering, region);
    }
  }
  bool may_run_ahead = block->owner && block->owner->code == OP_FOR && lowering->choices.stages > 1;
  const bool *is_foreseeable = may_run_ahead ? find_foreseeable(lowering, block) : NULL;
  FOR_EACH_OP(op, block) {
    if (op->code == OP_LOAD && value_is_shared(op_result(op)))
      LIST_PUSH(lowering->arena, &all, examine(lowering, op, is_foreseeable));
  }
  for (int i = 0; i < all.count; i++) {
    Loads loads = {0};
    for (int j = i; all.items[i].first_user && j < all.count; j++)
      if (j == i || (all.items[j].first_user && share_ring(&all.items[i], &all.items[j]))) {
        LIST_PUSH(lowering->arena, &loads, all.items[j].load);
        all.items[j].first_user = j == i ? all.items[j].first_user : NULL; // Taken.
      }
    if (loads.count)
      schedule(lowering, &loads, &all.items[i]);
  }
  FOR_EACH_OP(op, block) {
    if (op->code == OP_WAIT && !ring_joins_roles(op_ring(op)) && op_ring(op)->slots == 1)
      leave_to_loop(lowering->kernel, op);
  }
  count_later_groups(block);
}

void form_rings(Lowering *lowering) {
  form_rings_in(lowering, lowering->kernel->top);
}
