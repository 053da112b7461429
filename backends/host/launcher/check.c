// Evaluates a call's values, and holds its arguments against the kernel's heading.
#include "backends/host/launcher/launcher.h"

int64_t launcher_dimension(const LauncherCall *call, int index) {
  const LauncherDimension *dimension = &call->kernel->dimensions[index];
  return call->arguments[dimension->parameter].tensor.shape[dimension->axis];
}

uint64_t launcher_scalar_bits(const LauncherCall *call, int parameter) {
  const tilec_argument *given = &call->arguments[parameter];
  Element type = call->kernel->parameters[parameter].type;
  uint64_t bits = element_encode(type, element_round(type, given->number));
  return element_is_wide(type) ? bits + (uint64_t)given->tensor.shape[0] : bits;
}

// Whether the operand alone settles the value, as true does an `or` and false an `and`.
static bool launcher_settles(const LauncherValue *value, LauncherResult operand) {
  if (value->type != ELEMENT_BOOL || operand.has_overflowed)
    return false;
  return value->op == (operand.number > 0 ? SCALAR_OR : SCALAR_AND);
}

// A size that wrapped would pass for a small one. Operands that decide nothing do not count.
static bool launcher_overflows(const LauncherValue *value, const LauncherResult *operands) {
  double a = operands[0].number, b = operands[1].number;
  if (value->op == SCALAR_SELECT)
    return operands[0].has_overflowed || operands[a > 0 ? 1 : 2].has_overflowed;
  if (launcher_settles(value, operands[0]) || launcher_settles(value, operands[1]))
    return false;
  if (operands[0].has_overflowed || operands[1].has_overflowed)
    return true;
  bool can_wrap =
      value->op == SCALAR_ADD || value->op == SCALAR_SUBTRACT || value->op == SCALAR_MULTIPLY;
  if (value->type != ELEMENT_I32 || !can_wrap)
    return false;
  int64_t exact = scalar_apply_to_integers(value->op, (int64_t)a, (int64_t)b);
  return exact < INT32_MIN || exact > INT32_MAX;
}

// Every launch evaluates every plan's grid, which is mostly made of these. So they take a short
// way.
static bool launcher_is_size(const LauncherValue *value) {
  return value->type == ELEMENT_I32 &&
         (value->op == SCALAR_CONSTANT || value->op == SCALAR_DIMENSION ||
          value->op == SCALAR_CEIL_DIVIDE);
}

static LauncherResult launcher_evaluate_size(const LauncherCall *call, const LauncherValue *value) {
  int64_t size = (int64_t)value->number;
  bool has_overflowed = false;
  if (value->op == SCALAR_DIMENSION) {
    size = launcher_dimension(call, value->operands[0]);
  } else if (value->op == SCALAR_CEIL_DIVIDE) {
    const LauncherResult *a = &call->values[value->operands[0]],
                         *b = &call->values[value->operands[1]];
    if (a->number >= 0 && b->number > 0) // Such a sum fits, and narrow division is the quicker.
      size = ((uint32_t)a->bits + (uint32_t)b->bits - 1) / (uint32_t)b->bits;
    else
      size = scalar_apply_to_integers(value->op, (int64_t)a->number, (int64_t)b->number);
    has_overflowed = a->has_overflowed || b->has_overflowed;
  }
  LauncherResult result = {(double)(int32_t)size, has_overflowed, (uint32_t)size};
  return result;
}

static LauncherResult launcher_evaluate(const LauncherCall *call, const LauncherValue *value) {
  const int *at = value->operands;
  LauncherResult result = {0, false, 0};
  if (launcher_is_size(value))
    return launcher_evaluate_size(call, value);
  if (value->op == SCALAR_CONSTANT) {
    result.bits = element_encode(value->type, value->number);
  } else if (value->op == SCALAR_PARAMETER) {
    result.bits = launcher_scalar_bits(call, at[0]);
  } else {
    LauncherResult operands[3] = {call->values[at[0]], call->values[at[1]], call->values[at[2]]};
    uint64_t bits[3] = {operands[0].bits, operands[1].bits, operands[2].bits};
    Element operand = call->kernel->values[at[0]].type;
    result.bits = scalar_apply_to_bits(value->op, value->type, operand, bits);
    result.has_overflowed = launcher_overflows(value, operands);
  }
  result.number = element_decode(value->type, result.bits);
  return result;
}

static int launcher_check_extents(const LauncherParameter *parameter, const tilec_tensor *tensor) {
  for (int axis = 0; axis < parameter->rank; axis++)
    if (tensor->shape[axis] < 0 || tensor->shape[axis] > INT64_C(1) << 30)
      return launcher_fail(
          TILEC_ERROR_ARGUMENT,
          "axis %d of `%s` has %lld elements, but an extent must be from 0 to 2^30", axis,
          parameter->name, (long long)tensor->shape[axis]);
  return TILEC_OK;
}

static bool launcher_is_contiguous(const tilec_tensor *tensor, int axis) {
  return axis >= 0 && (tensor->shape[axis] <= 1 || tensor->stride[axis] == 1);
}

static bool launcher_has_plan_for(const LauncherKernel *kernel, int parameter, bool is_transposed) {
  for (int i = 0; i < kernel->plan_count; i++)
    if ((kernel->plans[i].transposed >> parameter & 1) == is_transposed)
      return true;
  return false;
}

// Notes which way round the tensor lies, unless either will do.
static int launcher_check_order(LauncherCall *call, int index) {
  const LauncherParameter *parameter = &call->kernel->parameters[index];
  const tilec_tensor *tensor = &call->arguments[index].tensor;
  int last = parameter->rank - 1;
  bool is_plain = launcher_is_contiguous(tensor, last);
  bool is_view = launcher_is_contiguous(tensor, last - 1);
  call->transposed |= (uint64_t)!is_plain << index;
  call->untransposed |= (uint64_t)!is_view << index;
  bool takes_plain = launcher_has_plan_for(call->kernel, index, false);
  if ((is_plain && takes_plain) || (is_view && launcher_has_plan_for(call->kernel, index, true)))
    return TILEC_OK;
  if (!takes_plain)
    return launcher_fail(TILEC_ERROR_ARGUMENT,
                         "`%s` was compiled as a transposed view, so axis %d must be contiguous, "
                         "but its stride is %lld",
                         parameter->name, last - 1, (long long)tensor->stride[last - 1]);
  bool could_take = is_view && element_info[parameter->type].bits >= 8;
  return launcher_fail(TILEC_ERROR_ARGUMENT,
                       "the last axis of `%s` must be contiguous, but its stride is %lld%s%s",
                       parameter->name, (long long)tensor->stride[last],
                       could_take ? "; to take such a view, compile with --maybe-transposed " : "",
                       could_take ? parameter->name : "");
}

static int launcher_check_stride(const LauncherParameter *parameter, int axis, long long stride) {
  int bits = element_info[parameter->type].bits;
  if (stride % 8 * bits % 8)
    return launcher_fail(TILEC_ERROR_ARGUMENT,
                         "the rows of `%s` must start on a byte, but the stride of axis %d is %lld "
                         "elements of %d bits",
                         parameter->name, axis, stride, bits);
  if (!stride && parameter->is_written)
    return launcher_fail(TILEC_ERROR_ARGUMENT,
                         "`%s` is written, so the stride of axis %d cannot be 0", parameter->name,
                         axis);
  return TILEC_OK;
}

static int launcher_check_shape(const LauncherCall *call, const LauncherParameter *parameter,
                                int axis, long long extent) {
  const LauncherKernel *kernel = call->kernel;
  const LauncherValue *value = &kernel->values[parameter->shape[axis]];
  long long needed = (long long)call->values[parameter->shape[axis]].number;
  if (call->values[parameter->shape[axis]].has_overflowed)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "the extent of axis %d of `%s` overflows an i32",
                         axis, parameter->name);
  if (extent == needed)
    return TILEC_OK;
  char origin[LAUNCHER_MESSAGE_BYTES] = "";
  if (value->op == SCALAR_DIMENSION) {
    const LauncherDimension *dimension = &kernel->dimensions[value->operands[0]];
    launcher_append(origin, " (`%s`, from axis %d of `%s`)", dimension->name, dimension->axis,
                    kernel->parameters[dimension->parameter].name);
  }
  return launcher_fail(TILEC_ERROR_ARGUMENT,
                       "axis %d of `%s` has %lld elements, but the kernel needs %lld%s", axis,
                       parameter->name, extent, needed, origin);
}

static int launcher_check_tensor(LauncherCall *call, int index) {
  const LauncherParameter *parameter = &call->kernel->parameters[index];
  const tilec_tensor *tensor = &call->arguments[index].tensor;
  int status = TILEC_OK;
  for (int axis = 0; axis < parameter->rank && !status; axis++)
    status = launcher_check_shape(call, parameter, axis, tensor->shape[axis]);
  if (status || !parameter->rank || launcher_is_empty(parameter, tensor))
    return status;
  status = launcher_check_order(call, index);
  int contiguous = parameter->rank - 1 - (int)(call->transposed >> index & 1);
  for (int axis = 0; axis < parameter->rank && !status; axis++)
    if (tensor->shape[axis] > 1 && axis != contiguous)
      status = launcher_check_stride(parameter, axis, tensor->stride[axis]);
  return status;
}

// Ends the message with the call's dimensions.
static int launcher_tell_sizes(const LauncherCall *call) {
  char sizes[LAUNCHER_MESSAGE_BYTES] = "";
  for (int i = 0; i < call->kernel->dimension_count; i++)
    launcher_append(sizes, "%s%s = %lld", i ? ", " : " with ", call->kernel->dimensions[i].name,
                    (long long)launcher_dimension(call, i));
  return launcher_fail(TILEC_ERROR_ARGUMENT, "%s%s", launcher_message(), sizes);
}

static int launcher_check_requirement(LauncherCall *call, int index) {
  const LauncherRequirement *requirement = &call->kernel->requirements[index];
  LauncherResult result = call->values[requirement->value];
  if (result.number > 0 && !result.has_overflowed)
    return TILEC_OK;
  call->faulty_requirement = index + 1;
  launcher_fail(TILEC_ERROR_ARGUMENT, "the requirement `%s` %s", requirement->text,
                result.has_overflowed ? "overflows an i32" : "does not hold");
  return launcher_tell_sizes(call);
}

bool launcher_is_empty(const LauncherParameter *parameter, const tilec_tensor *tensor) {
  for (int axis = 0; axis < parameter->rank; axis++)
    if (!tensor->shape[axis])
      return true;
  return false;
}

int launcher_stored_axis(const LauncherCall *call, int plan, int parameter, int place) {
  int last = call->kernel->parameters[parameter].rank - 1;
  bool is_transposed = call->kernel->plans[plan].transposed >> parameter & 1;
  return is_transposed && place >= last - 1 ? 2 * last - 1 - place : place;
}

int launcher_blame(LauncherCall *call, int parameter) {
  call->faulty_parameter = parameter + 1;
  return TILEC_ERROR_ARGUMENT;
}

int launcher_check(LauncherCall *call) {
  const LauncherKernel *kernel = call->kernel;
  for (int i = 0; i < kernel->parameter_count; i++)
    if (launcher_check_extents(&kernel->parameters[i], &call->arguments[i].tensor))
      return launcher_blame(call, i);
  for (int i = 0; i < kernel->value_count; i++)
    call->values[i] = launcher_evaluate(call, &kernel->values[i]);
  call->transposed = call->untransposed = 0;
  for (int i = 0; i < kernel->parameter_count; i++)
    if (launcher_check_tensor(call, i))
      return launcher_blame(call, i);
  for (int i = 0; i < kernel->requirement_count; i++)
    if (launcher_check_requirement(call, i))
      return TILEC_ERROR_ARGUMENT;
  for (int i = 0; i < kernel->grid_rank; i++)
    if (call->values[kernel->plans->grid[i]].has_overflowed) {
      launcher_fail(TILEC_ERROR_ARGUMENT, "axis %d of the grid overflows an i32", i);
      return launcher_tell_sizes(call);
    }
  return TILEC_OK;
}
