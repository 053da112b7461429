// Reads an instruction's operands into register numbers, and gives each variable its home.
#include "tools/sim/instructions/decoder.h"
#include "tools/sim/machine/place.h"

#include <inttypes.h>

enum { MAX_ALIGNMENT = 1 << 16 };

int new_register(Decoder *decoder, Register added) {
  LIST_PUSH(decoder->arena, &decoder->kernel->registers, added);
  return decoder->kernel->registers.count - 1;
}

int constant_register(Decoder *decoder, RegisterKind kind, uint64_t value) {
  for (int i = 0; i < decoder->constants.count; i++) {
    const Register *known = &decoder->kernel->registers.items[decoder->constants.items[i]];
    if (known->value == value && known->kind == kind)
      return decoder->constants.items[i];
  }
  Register added = {.kind = kind, .name = "a constant", .bytes = sizeof value, .value = value};
  int number = new_register(decoder, added);
  LIST_PUSH(decoder->arena, &decoder->constants, number);
  return number;
}

static uint64_t allot(Decoder *decoder, const PtxVariable *variable, int *total, int limit) {
  int64_t alignment = variable->alignment;
  int64_t start = (*total + alignment - 1) / alignment * alignment;
  if (start + variable->bytes > limit)
    decode_fail(decoder, "with '%s', the kernel needs more than the %d bytes that its space has",
                variable->name, limit);
  *total = (int)(start + variable->bytes);
  return (uint64_t)start;
}

static Home shared_home(Decoder *decoder, const PtxVariable *variable) {
  Kernel *kernel = decoder->kernel;
  const Target *target = decoder->program->target;
  Home home = {.is_known = true, .space = SPACE_SHARED};
  if (variable->alignment > MAX_ALIGNMENT)
    decode_fail(decoder, "'%s' is aligned to more than %d bytes", variable->name, MAX_ALIGNMENT);
  if (!variable->is_extern)
    home.address = allot(decoder, variable, &kernel->static_shared_bytes,
                         target->is_specific ? target->shared_per_block : target->shared_default);
  else if (variable->alignment > kernel->dynamic_shared_alignment)
    kernel->dynamic_shared_alignment = variable->alignment;
  return home;
}

const Home *variable_home(Decoder *decoder, const PtxVariable *variable) {
  Home *home = &decoder->homes[variable->index];
  if (home->is_known)
    return home;
  home->is_known = true;
  if (variable->space == PTX_SPACE_REGISTER) {
    if (variable->bytes != variable->element_bytes)
      decode_fail(decoder, "vector registers such as '%s' are not simulated", variable->name);
    int bytes = variable->bytes > 8 ? 8 : (int)variable->bytes;
    Register added = {.name = variable->name, .bytes = bytes};
    home->number = new_register(decoder, added);
    if (variable->bytes > bytes) // A b128 is two registers in a row.
      new_register(decoder, added);
  } else if (variable->space == PTX_SPACE_SHARED) {
    *home = shared_home(decoder, variable);
  } else if (variable->space >= PTX_SPACE_LOCAL) { // Calls pass their parameters in local memory.
    home->space = SPACE_LOCAL;
    home->address = allot(decoder, variable, &decoder->kernel->local_bytes,
                          decoder->program->gpu->local_per_thread);
  } else {
    home->space = variable->space == PTX_SPACE_CONST ? SPACE_CONST : SPACE_GLOBAL;
    home->address = decoder->program->addresses[variable->index];
    if (!home->address)
      decode_fail(decoder, "'%s' is not defined in this module", variable->name);
  }
  return home;
}

int operands_left(const Decoder *decoder) {
  return decoder->text->operands.count - decoder->next_operand;
}

const PtxOperand *peek_operand(const Decoder *decoder) {
  return operands_left(decoder) ? &decoder->text->operands.items[decoder->next_operand] : NULL;
}

const PtxOperand *next_operand(Decoder *decoder) {
  if (!operands_left(decoder))
    decode_fail(decoder, "too few operands");
  return &decoder->text->operands.items[decoder->next_operand++];
}

void add_source(Decoder *decoder, int number) {
  LIST_PUSH(decoder->arena, &decoder->sources, number);
}

void add_result(Decoder *decoder, int number) {
  LIST_PUSH(decoder->arena, &decoder->results, number);
}

static bool is_register(const PtxOperand *operand) {
  return operand->variable && operand->variable->space == PTX_SPACE_REGISTER;
}

static int register_number(Decoder *decoder, const PtxOperand *operand, const Type *type,
                           bool may_be_wider) {
  if (!is_register(operand) || operand->bits)
    decode_fail(decoder, "operand %d must be a register", decoder->next_operand);
  const PtxVariable *variable = operand->variable;
  bool is_predicate = !strcmp(variable->type, "pred");
  if (is_predicate != (type->kind == TYPE_PREDICATE) || variable->bytes < type_bytes(type) ||
      (variable->bytes > type_bytes(type) && !may_be_wider))
    decode_fail(decoder, "%s is a .%s register, where a .%s is needed", variable->name,
                variable->type, type->name);
  return variable_home(decoder, variable)->number;
}

int guard_register(Decoder *decoder) {
  const PtxOperand *guard = &decoder->text->guard;
  return guard->kind ? register_number(decoder, guard, type_named("pred"), false) : ZERO_REGISTER;
}

static uint64_t literal_bits(Decoder *decoder, const PtxOperand *operand, const Type *type) {
  bool is_scalar_float = type->kind == TYPE_FLOAT && type->count == 1 && type->bits >= 32;
  if (operand->kind == PTX_OPERAND_INTEGER) {
    if (is_scalar_float)
      decode_fail(decoder, "operand %d must be a float, not an integer", decoder->next_operand);
    return type->kind == TYPE_PREDICATE ? operand->bits != 0 : operand->bits;
  }
  if (type_bytes(type) == (operand->kind == PTX_OPERAND_F32 ? 4 : 8))
    return operand->bits;
  if (!is_scalar_float)
    decode_fail(decoder, "operand %d cannot be a float", decoder->next_operand);
  return operand->kind == PTX_OPERAND_F32 ? f64_bits(f32_from_bits(operand->bits))
                                          : f32_bits((float)f64_from_bits(operand->bits));
}

// A variable's address in its own space. A shared one differs from block to block.
static int address_register(Decoder *decoder, const PtxVariable *variable, uint64_t offset) {
  const Home *home = variable_home(decoder, variable);
  RegisterKind kind = REGISTER_CONSTANT;
  if (home->space == SPACE_SHARED)
    kind = variable->is_extern ? REGISTER_DYNAMIC_ADDRESS : REGISTER_STATIC_ADDRESS;
  return constant_register(decoder, kind, home->address + offset);
}

static int source_number(Decoder *decoder, const PtxOperand *operand, const Type *type,
                         bool may_be_wider) {
  if (operand->is_negated)
    decode_fail(decoder, "operand %d cannot be negated", decoder->next_operand);
  switch (operand->kind) {
  case PTX_OPERAND_INTEGER:
  case PTX_OPERAND_F32:
  case PTX_OPERAND_F64:
    return constant_register(decoder, REGISTER_CONSTANT, literal_bits(decoder, operand, type));
  case PTX_OPERAND_SPECIAL:
    if (special_find(operand->name) < 0)
      decode_fail(decoder, "%s is not simulated", operand->name);
    return constant_register(decoder, REGISTER_SPECIAL, (uint64_t)special_find(operand->name));
  default:
    if (operand->variable && !is_register(operand))
      return address_register(decoder, operand->variable, operand->bits);
    return register_number(decoder, operand, type, may_be_wider);
  }
}

static void add_operand(Decoder *decoder, const PtxOperand *operand, const Type *type,
                        bool is_result, bool may_be_wider) {
  bool is_sink = is_result && operand->kind == PTX_OPERAND_SINK;
  bool is_double = type_bytes(type) > 8;
  int number;
  if (is_sink)
    number = SINK_REGISTER;
  else if (is_result || is_double)
    number = register_number(decoder, operand, type, may_be_wider);
  else
    number = source_number(decoder, operand, type, may_be_wider);
  for (int half = 0; half <= is_double; half++)
    (is_result ? add_result : add_source)(decoder, is_sink ? number : number + half);
}

// A vector of one may go without braces.
static void add_vector(Decoder *decoder, const PtxOperand *operand, const Type *type, int count,
                       bool is_result, bool may_be_wider) {
  bool is_vector = operand->kind == PTX_OPERAND_VECTOR;
  if (count != (is_vector ? operand->items.count : 1))
    decode_fail(decoder, "operand %d must have %d element%s", decoder->next_operand, count,
                count == 1 ? "" : "s");
  for (int i = 0; i < count; i++)
    add_operand(decoder, is_vector ? &operand->items.items[i] : operand, type, is_result,
                may_be_wider);
}

void read_result(Decoder *decoder, const Type *type) {
  read_result_vector(decoder, type, 1);
}

void read_source(Decoder *decoder, const Type *type) {
  read_source_vector(decoder, type, 1);
}

void read_sources(Decoder *decoder, const Type *type, int count) {
  for (int i = 0; i < count; i++)
    read_source(decoder, type);
}

void read_result_vector(Decoder *decoder, const Type *type, int count) {
  add_vector(decoder, next_operand(decoder), type, count, true, false);
}

void read_source_vector(Decoder *decoder, const Type *type, int count) {
  add_vector(decoder, next_operand(decoder), type, count, false, false);
}

void read_result_wide(Decoder *decoder, const Type *type, int count) {
  add_vector(decoder, next_operand(decoder), type, count, true, true);
}

void read_source_wide(Decoder *decoder, const Type *type, int count) {
  add_vector(decoder, next_operand(decoder), type, count, false, true);
}

bool read_predicate(Decoder *decoder) {
  PtxOperand operand = *next_operand(decoder);
  bool is_negated = operand.is_negated;
  decoder->instruction->flags |= is_negated ? FLAG_NEGATE : 0;
  operand.is_negated = false;
  add_operand(decoder, &operand, type_named("pred"), false, false);
  return is_negated;
}

void read_result_pair(Decoder *decoder, const Type *type) {
  const PtxOperand *operand = next_operand(decoder);
  if (operand->kind == PTX_OPERAND_PAIR) {
    add_operand(decoder, &operand->items.items[0], type, true, false);
    add_operand(decoder, &operand->items.items[1], type_named("pred"), true, false);
  } else {
    add_operand(decoder, operand, type, true, false);
    add_result(decoder, SINK_REGISTER);
  }
}

int64_t read_immediate(Decoder *decoder, int64_t least, int64_t most) {
  const PtxOperand *operand = next_operand(decoder);
  int64_t value = (int64_t)operand->bits;
  if (operand->kind != PTX_OPERAND_INTEGER || value < least || value > most)
    decode_fail(decoder, "operand %d must be a constant from %" PRId64 " to %" PRId64,
                decoder->next_operand, least, most);
  return value;
}

static void add_address(Decoder *decoder, const PtxOperand *base, Space space) {
  Address address = {space, ZERO_REGISTER, base->bits,
                     space >= SPACE_SHARED ? UINT32_MAX : UINT64_MAX};
  if (is_register(base)) {
    PtxOperand plain = *base;
    plain.bits = 0;
    address.base =
        register_number(decoder, &plain, type_named(space < SPACE_LOCAL ? "b64" : "b32"), true);
    address.mask &= base->variable->bytes == 4 ? UINT32_MAX : UINT64_MAX;
  } else if (base->variable) {
    Space home = variable_home(decoder, base->variable)->space;
    address.base = address_register(decoder, base->variable, 0);
    if (space == SPACE_GENERIC ||
        (space == SPACE_PARAM && base->variable->space == PTX_SPACE_PARAM))
      address.space = home;
    else if (home != (space == SPACE_CLUSTER ? SPACE_SHARED : space))
      decode_fail(decoder, "'%s' is in another state space", base->name);
  } else if (base->kind != PTX_OPERAND_INTEGER) {
    decode_fail(decoder, "operand %d must be an address", decoder->next_operand);
  }
  add_source(decoder, address.base);
  decoder->instruction->addresses[decoder->instruction->address_count++] = address;
}

static const PtxOperand *bracketed(Decoder *decoder, int count, const char *example) {
  const PtxOperand *operand = next_operand(decoder);
  if (operand->kind != PTX_OPERAND_ADDRESS || operand->items.count != count)
    decode_fail(decoder, "operand %d must look like %s", decoder->next_operand, example);
  return operand->items.items;
}

void read_address(Decoder *decoder, Space space) {
  add_address(decoder, bracketed(decoder, 1, "[address]"), space);
}

void read_tensor_address(Decoder *decoder, int rank) {
  const PtxOperand *parts = bracketed(decoder, 2, "[map, {coordinates}]");
  add_address(decoder, &parts[0], SPACE_GENERIC);
  add_vector(decoder, &parts[1], type_named("s32"), rank, false, false);
}

void read_cache_policy(Decoder *decoder) {
  if (take(decoder, "L2::cache_hint"))
    source_number(decoder, next_operand(decoder), type_named("b64"), false);
}

void mark_data(Decoder *decoder, int start) {
  decoder->instruction->data_start = start;
  decoder->instruction->data_count = decoder->sources.count - start;
}
