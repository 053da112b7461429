// Runs the fills of a ring within one role as far ahead as its slots allow. With three slots:
//
//     for i in a .. b {                fill(a); fill(a + 1)
//       fill(i)                =>      for i in a .. b {
//       x = wait                         x = wait; fill(i + 2); use(x)
//       use(x)                         }
//     }
//
// A fill takes the slot that the trip's wait has freed. One that passes through registers starts at
// the top of the trip, and reaches shared memory only at its end.
#include "backends/schedule/pipeline/placement.h"
#include "backends/schedule/schedule.h"

// The parts of a trip, in order.
typedef enum Part { PART_WAITS, PART_READS, PART_WORK, PART_PUTS, PART_COUNT } Part;

static Ring *ring_running_ahead(const Node *node) {
  Ring *ring = node->op ? op_ring(node->op) : NULL;
  return ring && ring->runs_ahead ? ring : NULL;
}

static bool is_fill(const Node *node) {
  return node->op->code == OP_COPY || node->op->code == OP_PUT || node->op->code == OP_COMMIT;
}

// All that a fill is computed from runs as far ahead, in earlier iterations too.
static void pull_ahead(const Graph *graph, Node *fill, int lag) {
  Nodes pending = {0};
  LIST_PUSH(graph->lowering->arena, &pending, fill);
  while (pending.count) {
    Node *node = pending.items[--pending.count];
    if (node->lag <= lag)
      continue;
    node->lag = lag;
    for (int i = 0; i < node->inputs.count; i++)
      if (graph_definer(graph, node->inputs.items[i]))
        LIST_PUSH(graph->lowering->arena, &pending, graph_definer(graph, node->inputs.items[i]));
  }
}

// The ring's fill stands before its wait.
static void place_ring(Graph *graph, Node *wait, Part *parts) {
  const Ring *ring = op_ring(wait->op);
  int distance = ring_distance(ring);
  wait->op->wait.pending = distance - 1;
  parts[wait->index] = PART_WAITS;
  Part part = PART_READS;
  for (int i = 0; i < wait->index; i++) {
    Node *node = graph->nodes.items[i];
    if (ring_running_ahead(node) != ring || !is_fill(node))
      continue;
    pull_ahead(graph, node, -distance);
    graph_add_edge(graph, wait, node, distance);
    if (node->op->code == OP_PUT)
      part = PART_PUTS;
    parts[i] = part;
  }
}

static void keep_older_slots(const Graph *graph, bool is_wanted) {
  enum { LEAST_SLOTS = 4 };
  for (int i = 0; i < graph->nodes.count; i++) {
    const Node *node = graph->nodes.items[i];
    Ring *ring = ring_running_ahead(node);
    if (ring && node->op->code == OP_WAIT) // An inner loop's ring is only opened and closed here.
      ring->keeps_older_slot = is_wanted && ring->slots >= LEAST_SLOTS;
  }
}

// A ring that is long enough gives up one slot, if that lets the loop's products stay in flight
// into the next iteration. By the barrier after a wait, all warps are done with the slot before
// that.
static void let_products_stay_in_flight(const Graph *graph) {
  keep_older_slots(graph, true);
  keep_older_slots(graph, loop_only_accumulates(graph->loop));
}

void place_fills_ahead(Graph *graph) {
  let_products_stay_in_flight(graph);
  const Nodes *nodes = &graph->nodes;
  Part *parts = ARENA_ARRAY(graph->lowering->arena, Part, nodes->count);
  for (int i = 0; i < nodes->count; i++)
    parts[i] = PART_WORK;
  for (int i = 0; i < nodes->count; i++)
    if (ring_running_ahead(nodes->items[i]) && nodes->items[i]->op->code == OP_WAIT)
      place_ring(graph, nodes->items[i], parts);
  for (int i = 0; i < nodes->count; i++)
    if (parts[i] == PART_WORK && nodes->items[i]->lag < 0)
      parts[i] = PART_READS;

  graph->order.count = 0;
  for (Part part = 0; part < PART_COUNT; part++)
    for (int i = 0; i < nodes->count; i++)
      if (parts[i] == part)
        LIST_PUSH(graph->lowering->arena, &graph->order, nodes->items[i]);
}
