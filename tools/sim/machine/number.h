// PTX's types, and their values as bits and as doubles. A double holds every float type exactly.
#ifndef TOOLS_SIM_MACHINE_NUMBER_H
#define TOOLS_SIM_MACHINE_NUMBER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum TypeKind {
  TYPE_PREDICATE,
  TYPE_BITS,
  TYPE_UNSIGNED,
  TYPE_SIGNED,
  TYPE_FLOAT
} TypeKind;

// What a float type's highest exponent encodes.
typedef enum FloatRange { RANGE_IEEE, RANGE_NO_INFINITY } FloatRange;

// A packed type, such as f16x2, has `count` elements; all else describes one element.
typedef struct Type {
  const char *name;
  TypeKind kind;
  int bits, count;
  uint64_t mask, sign; // `sign` is 0 for an unsigned type.
  int exponent_bits, fraction_bits;
  int padding_bits; // Below the fraction of a tf32.
  FloatRange range;
} Type;

// In the order of the modifiers rn, rz, rm, rp, rna.
typedef enum Rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY } Rounding;

// Null if PTX has no such type.
const Type *type_find(const char *name);
__attribute__((returns_nonnull)) const Type *type_named(const char *name);

static inline bool type_is(const Type *type, const char *name) {
  return !strcmp(type->name, name);
}

static inline int type_bytes(const Type *type) {
  return (type->bits * type->count + 7) / 8;
}

// An integer's low bits, extended by its sign or by zeros.
static inline uint64_t integer_extend(const Type *type, uint64_t bits) {
  return ((bits & type->mask) ^ type->sign) - type->sign;
}

// The nearest value that an integer type of up to 32 bits holds.
static inline uint64_t integer_saturate(const Type *type, int64_t value) {
  int64_t least = -(int64_t)type->sign, most = (int64_t)(type->mask - type->sign);
  if (value < least)
    return (uint64_t)least;
  return (uint64_t)(value > most ? most : value);
}

// The nearest value from 0 to 1. NaN gives 0.
static inline double float_saturate(double value) {
  if (value > 1)
    return 1;
  return value > 0 ? value : 0;
}

static inline float f32_from_bits(uint64_t bits) {
  uint32_t low = (uint32_t)bits;
  float value;
  memcpy(&value, &low, sizeof value);
  return value;
}

static inline uint32_t f32_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// As a GPU writes an arithmetic result: every NaN is the same one.
static inline uint32_t f32_result(float value) {
  return value == value ? f32_bits(value) : 0x7FFFFFFF;
}

static inline double f64_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint64_t f64_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline int float_bias(const Type *type) {
  return (1 << (type->exponent_bits - 1)) - 1;
}

// Both work on one element, in the low bits.
double float_decode(const Type *type, uint64_t bits);
uint64_t float_encode(const Type *type, double value, Rounding rounding);

double float_largest(const Type *type);

// Of the host's own arithmetic, in this thread.
void float_set_rounding(Rounding rounding);

// A subnormal element becomes a zero of its sign.
static inline uint64_t float_flush(const Type *type, uint64_t bits) {
  bool is_subnormal = !((bits & (type->sign - 1)) >> (type->fraction_bits + type->padding_bits));
  return is_subnormal ? bits & type->sign : bits;
}

#endif
