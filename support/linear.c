#include "support/linear.h"

uint32_t bits_spread(uint32_t index, uint32_t mask) {
  uint32_t bits = 0;
  for (; mask && index; mask &= mask - 1, index >>= 1)
    bits |= index & 1 ? bits_lowest(mask) : 0;
  return bits;
}

uint32_t bits_gather(uint32_t bits, uint32_t mask) {
  uint32_t index = 0;
  for (uint32_t place = 1; mask; mask &= mask - 1, place <<= 1)
    index |= bits & bits_lowest(mask) ? place : 0;
  return index;
}

void linear_append(LinearMap *map, uint32_t image) {
  map->images[map->count++] = image;
}

uint32_t linear_apply(const LinearMap *map, uint32_t input) {
  uint32_t output = 0;
  for (; input && bits_log2(input) < map->count; input &= input - 1)
    output ^= map->images[bits_log2(input)];
  return output;
}

LinearMap linear_compose(const LinearMap *outer, const LinearMap *inner) {
  LinearMap map = {0};
  for (int i = 0; i < inner->count; i++)
    linear_append(&map, linear_apply(outer, inner->images[i]));
  return map;
}

LinearMap linear_mask(const LinearMap *map, uint32_t mask) {
  LinearMap masked = {0};
  for (int i = 0; i < map->count; i++)
    linear_append(&masked, map->images[i] & mask);
  return masked;
}

LinearMap linear_spread(uint32_t mask) {
  LinearMap map = {0};
  for (; mask; mask &= mask - 1)
    linear_append(&map, bits_lowest(mask));
  return map;
}

uint32_t linear_reach(const LinearMap *map) {
  uint32_t reach = 0;
  for (int i = 0; i < map->count; i++)
    reach |= map->images[i];
  return reach;
}

uint32_t linear_ignored(const LinearMap *map) {
  uint32_t ignored = 0;
  for (int i = 0; i < map->count; i++)
    ignored |= (uint32_t)!map->images[i] << i;
  return ignored;
}

int linear_find(const LinearMap *map, uint32_t image) {
  for (int i = 0; i < map->count; i++)
    if (map->images[i] == image)
      return i;
  return -1;
}

bool linear_equal(const LinearMap *a, const LinearMap *b) {
  bool equal = a->count == b->count;
  for (int i = 0; equal && i < a->count; i++)
    equal = a->images[i] == b->images[i];
  return equal;
}

// What is left of a vector once the span has cancelled all that it can, from the top.
static uint32_t beyond_span(const LinearSpan *span, uint32_t vector) {
  while (vector && span->basis[bits_log2(bits_highest(vector))])
    vector ^= span->basis[bits_log2(bits_highest(vector))];
  return vector;
}

bool linear_span_contains(const LinearSpan *span, uint32_t vector) {
  return !beyond_span(span, vector);
}

void linear_span_add(LinearSpan *span, uint32_t vector) {
  uint32_t rest = beyond_span(span, vector);
  if (rest)
    span->basis[bits_log2(bits_highest(rest))] = rest;
}

uint32_t linear_redundant(const LinearMap *map) {
  LinearSpan span = {0};
  uint32_t redundant = 0;
  for (int i = 0; i < map->count; i++) {
    if (linear_span_contains(&span, map->images[i]))
      redundant |= UINT32_C(1) << i;
    linear_span_add(&span, map->images[i]);
  }
  return redundant;
}

int linear_rank(const LinearMap *map) {
  return map->count - bits_count(linear_redundant(map));
}

// Gauss-Jordan elimination. Row p has an output in which bit p is the only pivot, and its input.
LinearMap linear_inverse(const LinearMap *map) {
  LinearMap outputs = {.count = 32}, inputs = {.count = 32};
  for (int i = 0; i < map->count; i++) {
    uint32_t output = map->images[i] ^ linear_apply(&outputs, map->images[i]);
    uint32_t input = UINT32_C(1) << i ^ linear_apply(&inputs, map->images[i]);
    if (!output)
      continue;
    uint32_t pivot = bits_lowest(output);
    for (int row = 0; row < outputs.count; row++)
      if (outputs.images[row] & pivot) {
        outputs.images[row] ^= output;
        inputs.images[row] ^= input;
      }
    outputs.images[bits_log2(pivot)] = output;
    inputs.images[bits_log2(pivot)] = input;
  }
  return inputs;
}
