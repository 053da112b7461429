// The dependence graph of one block, and a placement of its nodes.
//
// A placement gives each node a LAG and a place in an order. A pipelined loop runs in TRIPS: in
// trip t, a node does its work for iteration t - lag. So a load with a lag of -1 runs an iteration
// ahead, and a product with a lag of 1 runs an iteration late:
//
//     for i in a .. b {          lag        trip t
//       s = load(i)               -1        load(t + 1)
//       x = dot(q, k(i))           0        dot(q, k(t))
//       p = exp(x * s)             0        dot(p of t - 1, v(t - 1), sum)
//       sum = dot(p, v(i), sum)    1        exp(x * s), while that product runs
//     }
#ifndef BACKENDS_SCHEDULE_PIPELINE_GRAPH_H
#define BACKENDS_SCHEDULE_PIPELINE_GRAPH_H

#include "backends/common/lowering.h"

enum { LAG_LATE = 1 }; // The greatest lag.

// What carries a node out, and so what it can run beside.
typedef enum Unit {
  UNIT_NONE,    // Scalar arithmetic or a broadcast. It is repeated for each lag that needs it.
  UNIT_CONTROL, // A ring's op, or the update of a carried value.
  UNIT_MEMORY,  // A load into registers, whose latency is hidden if its use comes much later.
  UNIT_THREADS, // Work on tiles, which is over when it has been issued.
  UNIT_MATRIX,  // An asynchronous product, which runs beside all the others.
} Unit;

typedef struct Node Node;

typedef struct Edge {
  Node *node;
  int distance; // In iterations.
} Edge;

struct Node {
  Op *op;      // Null for an update, which hands a carried value to the next iteration.
  int carried; // Which one that is.
  int index;   // Among the graph's nodes.
  Unit unit;
  ValueList inputs; // The values of the block that it reads, in its regions too.
  LIST(Edge) predecessors, successors;
  bool is_fence;     // Nothing may cross it: it has products or a ring's ops in its regions.
  bool keeps_lag;    // It is an op of one of the role's own rings, and cannot be late.
  bool feeds_factor; // A factor of a product is computed from it, in the same iteration.
  int lag;
};

typedef LIST(Node *) Nodes;

typedef struct Graph {
  Lowering *lowering;
  Block *block;
  Op *loop;        // Whose body the block is; null if there is none.
  Nodes nodes;     // The ops as they were written, and then the updates.
  Node **definers; // By value. That of a carried value's `current` is its update.
  Nodes order;     // Within a trip. It starts as `nodes`.
  // If the late nodes do no harm in the first trip, there need be no prologue for them. These are
  // then the values that they take from the iteration before the first.
  ValueMap *idle_values;
} Graph;

Graph *graph_new(Lowering *lowering, Block *block);

// It does nothing if `from` is null.
void graph_add_edge(const Graph *graph, Node *from, Node *to, int distance);

// Null for a loop's index, and for a value from outside the block.
static inline Node *graph_definer(const Graph *graph, const Value *value) {
  return value_block(value) == graph->block ? graph->definers[value->id] : NULL;
}

// Whether a node and this predecessor of it meet in one trip, where their order then matters.
static inline bool edge_is_within_trip(const Node *node, Edge predecessor) {
  return node->lag + predecessor.distance == predecessor.node->lag;
}

// Moves a node to just before another in the order, which must be earlier.
void graph_move_before(Graph *graph, Node *node, const Node *earlier);

#endif
