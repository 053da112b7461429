// Orders a trip's nodes so that the tensor cores have work while the threads do theirs.
//
// Each product starts as soon as it needs no result that is still in flight. When none can, the
// threads do only what the next one needs. What is left comes last, in the order in which the
// products that it needs will finish:
//
//     s = dot(k, q)                        s = dot(k, q)
//     p = exp(s)                           t = dot(v, d)
//     t = dot(v, d)             =>         p = exp(s)            beside t
//     u = p * t                            x = dot(p, d, x)
//     x = dot(p, d, x)                     u = p * t             beside x
//     y = dot(u, q, y)                     y = dot(u, q, y)
#include "backends/schedule/pipeline/placement.h"

// Products whose results await the threads, and so hold registers that no sum has already.
enum { MOST_AWAITED_PRODUCTS = 2 };

// The worst state of the products that a node needs.
typedef enum Obstacle { OBSTACLE_NONE, OBSTACLE_IN_FLIGHT, OBSTACLE_UNSTARTED } Obstacle;

typedef struct Standing {
  bool is_placed;
  Obstacle obstacle;
  bool is_wanted;
  int last_product; // The number, from 1, of the latest product that it is or that it needs.
} Standing;

typedef struct Sequencer {
  Graph *graph;
  int *places;         // By node: where it stood in the graph's order.
  Standing *standings; // By that place.
  Nodes order;
  Nodes started;
  int landed; // How many of those have finished; they do so in order.
} Sequencer;

static int place_of(const Sequencer *sequencer, const Node *node) {
  return sequencer->places[node->index];
}

static Standing *standing_of(const Sequencer *sequencer, const Node *node) {
  return &sequencer->standings[place_of(sequencer, node)];
}

// A product can take over a sum that is still in flight.
static bool continues_sum(const Node *node, const Node *product) {
  return node->unit == UNIT_MATRIX && dot_accumulator(node->op) == op_result(product->op);
}

static bool awaits(const Node *node, Edge predecessor) {
  return node->op && edge_is_within_trip(node, predecessor) &&
         predecessor.node->unit == UNIT_MATRIX && !continues_sum(node, predecessor.node);
}

static bool is_awaited(const Node *product) {
  for (int i = 0; i < product->successors.count; i++) {
    Edge edge = product->successors.items[i];
    if (edge.node->op && edge.node->lag == product->lag && !continues_sum(edge.node, product))
      return true;
  }
  return false;
}

static void append(Sequencer *sequencer, Node *node) {
  Arena *arena = sequencer->graph->lowering->arena;
  standing_of(sequencer, node)->is_placed = true;
  LIST_PUSH(arena, &sequencer->order, node);
  for (int i = 0; i < node->predecessors.count; i++) {
    Edge edge = node->predecessors.items[i];
    if (awaits(node, edge))
      sequencer->landed =
          larger(sequencer->landed, standing_of(sequencer, edge.node)->last_product);
  }
  if (node->unit == UNIT_MATRIX) {
    LIST_PUSH(arena, &sequencer->started, node);
    standing_of(sequencer, node)->last_product = sequencer->started.count;
  }
}

// Places what a node needs, in the order that it was written.
static void place_needs(Sequencer *sequencer, const Node *goal) {
  const Nodes *nodes = &sequencer->graph->order;
  standing_of(sequencer, goal)->is_wanted = true;
  for (int i = place_of(sequencer, goal); i >= 0; i--) {
    const Node *node = nodes->items[i];
    if (!sequencer->standings[i].is_wanted || sequencer->standings[i].is_placed)
      continue;
    for (int j = 0; j < node->predecessors.count; j++)
      if (edge_is_within_trip(node, node->predecessors.items[j]))
        standing_of(sequencer, node->predecessors.items[j].node)->is_wanted = true;
  }
  for (int i = 0; i < place_of(sequencer, goal); i++)
    if (sequencer->standings[i].is_wanted && !sequencer->standings[i].is_placed)
      append(sequencer, nodes->items[i]);
  standing_of(sequencer, goal)->is_wanted = false;
}

static Obstacle find_obstacle(const Sequencer *sequencer, const Node *node) {
  Obstacle obstacle = OBSTACLE_NONE;
  for (int i = 0; i < node->predecessors.count; i++) {
    Edge edge = node->predecessors.items[i];
    const Standing *before = standing_of(sequencer, edge.node);
    if (!edge_is_within_trip(node, edge))
      continue;
    if (!before->is_placed && edge.node->unit == UNIT_MATRIX)
      return OBSTACLE_UNSTARTED;
    if (!before->is_placed)
      obstacle = larger(obstacle, before->obstacle);
    else if (awaits(node, edge) && before->last_product > sequencer->landed)
      obstacle = larger(obstacle, OBSTACLE_IN_FLIGHT);
  }
  return obstacle;
}

static bool has_room_for(const Sequencer *sequencer, const Node *product) {
  int awaited = is_awaited(product);
  for (int i = sequencer->landed; i < sequencer->started.count; i++)
    awaited += is_awaited(sequencer->started.items[i]);
  return awaited <= MOST_AWAITED_PRODUCTS;
}

// The threads' work on a product's result can run only beside products that start after it.
static int urgency(const Node *product) {
  if (product->lag == LAG_LATE)
    return 0;
  return product->feeds_factor + is_awaited(product);
}

// The most urgent of the products that can start with no wait; null if none can.
static Node *find_ready_product(const Sequencer *sequencer) {
  const Nodes *nodes = &sequencer->graph->order;
  Node *best = NULL;
  for (int i = 0; i < nodes->count; i++) {
    Node *node = nodes->items[i];
    Standing *standing = &sequencer->standings[i];
    if (standing->is_placed)
      continue;
    standing->obstacle = find_obstacle(sequencer, node);
    if (node->unit != UNIT_MATRIX || standing->obstacle != OBSTACLE_NONE ||
        !has_room_for(sequencer, node))
      continue;
    if (!best || urgency(node) > urgency(best))
      best = node;
  }
  return best;
}

// Places all that was written before a product and that it does not need, which frees the
// registers of the earlier products' results.
static void catch_up_with(Sequencer *sequencer, const Node *product) {
  for (int i = 0; i < place_of(sequencer, product); i++)
    if (!sequencer->standings[i].is_placed)
      append(sequencer, sequencer->graph->order.items[i]);
}

static bool overtakes_work(const Sequencer *sequencer, const Node *product) {
  for (int i = 0; i < place_of(sequencer, product); i++)
    if (!sequencer->standings[i].is_placed &&
        sequencer->graph->order.items[i]->unit == UNIT_THREADS)
      return true;
  return false;
}

// Computes every factor in registers that the products in flight lead to. Their results are then
// used up before another product starts, which takes fewer registers and overlaps less. Returns how
// many factors there were.
static int compute_next_factors(Sequencer *sequencer) {
  const Nodes *nodes = &sequencer->graph->order;
  int count = 0;
  for (int i = 0; i < nodes->count; i++) {
    const Node *node = nodes->items[i];
    const Standing *standing = &sequencer->standings[i];
    if (node->unit == UNIT_MATRIX && !standing->is_placed &&
        standing->obstacle == OBSTACLE_IN_FLIGHT && !value_is_shared(dot_left(node->op))) {
      place_needs(sequencer, node);
      count++;
    }
  }
  return count;
}

// Starts the first product that is left, or one that is more urgent and can start sooner.
static void start_next_product(Sequencer *sequencer, Node *first) {
  Node *product = find_ready_product(sequencer);
  if (!product) {
    bool lacks_registers = sequencer->graph->lowering->choices.overlap == OVERLAP_WITHIN_ITERATIONS;
    bool has_several_factors = lacks_registers && compute_next_factors(sequencer) > 1;
    place_needs(sequencer, first);
    product = has_several_factors ? first : find_ready_product(sequencer);
  }
  if (!product) {
    catch_up_with(sequencer, first);
    product = first;
  }
  place_needs(sequencer, product);
  if (product->lag == 0 && overtakes_work(sequencer, product))
    remark_applied(sequencer->graph->lowering, product->op, SUBJECT_EARLY_START);
  append(sequencer, product);
}

static void place_the_rest(Sequencer *sequencer) {
  const Nodes *nodes = &sequencer->graph->order;
  for (int i = 0; i < nodes->count; i++) {
    const Node *node = nodes->items[i];
    int *last = &sequencer->standings[i].last_product;
    for (int j = 0; node->unit != UNIT_MATRIX && j < node->predecessors.count; j++)
      if (edge_is_within_trip(node, node->predecessors.items[j]))
        *last =
            larger(*last, standing_of(sequencer, node->predecessors.items[j].node)->last_product);
  }
  for (int number = sequencer->landed; number <= sequencer->started.count; number++)
    for (int i = 0; i < nodes->count; i++)
      if (!sequencer->standings[i].is_placed && sequencer->standings[i].last_product <= number)
        append(sequencer, nodes->items[i]);
}

void sequence_products(Graph *graph) {
  const Nodes *nodes = &graph->order;
  Arena *arena = graph->lowering->arena;
  Sequencer sequencer = {graph, .places = ARENA_ARRAY(arena, int, nodes->count),
                         .standings = ARENA_ARRAY(arena, Standing, nodes->count)};
  for (int i = 0; i < nodes->count; i++)
    sequencer.places[nodes->items[i]->index] = i;
  for (int i = 0; i < nodes->count; i++)
    while (nodes->items[i]->unit == UNIT_MATRIX && !sequencer.standings[i].is_placed)
      start_next_product(&sequencer, nodes->items[i]);
  place_the_rest(&sequencer);
  graph->order = sequencer.order;
}
