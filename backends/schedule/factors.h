// The factors and divisors of a tile that are the same in every iteration of a steady state.
#ifndef BACKENDS_SCHEDULE_FACTORS_H
#define BACKENDS_SCHEDULE_FACTORS_H

#include "backends/schedule/steady.h"

enum {
  MOST_FACTORS = 4, // In a chain.
  MOST_LINKS = 12,
};

// An op that passes on one operand, perhaps scaled.
typedef struct Link {
  Op *op;
  int operand;
  Value *scalar; // Null if it only adds zero or masks with -inf.
} Link;

// The factors on the way to a value, the last first.
typedef struct Chain {
  Link links[MOST_LINKS];
  int count, factors;
  Value *source;
} Chain;

// A link's scalar, for use before the loop.
Value *scalar_before_loop(Steady *steady, Value *scalar);

Value *float_before_loop(Steady *steady, double value);

Span span_within(Steady *steady, Value *scalar, double least, double most);

Link read_factor(const Steady *steady, Op *op);

// The chain that ends in `value`. Only that value may have several users.
Chain read_chain(const Steady *steady, Value *value);

Opcode link_scaling(Link link);

// `product` times the chain's factors. It narrows `span` to where all on the way is positive and
// normal.
Value *multiply_out(Steady *steady, const Chain *chain, Value *product, Span *span);

// Takes out all the links but the masks.
void bypass_chain(const Chain *chain);

// Multiplies by the reciprocal of a fixed divisor. Two roundings are within a quotient's bound, as
// long as the reciprocal is a normal number.
void invert_divisor(Steady *steady, Op *division);

#endif
