// Describes a kernel's parameters, dimensions and constants, and works out the shapes of its
// outputs. The launcher evaluates those shapes, so a launch cannot disagree.
#include "tools/lib/compile/heading.h"

#include "backends/host/launcher/launcher.h"
#include "tools/lib/call/task.h"

#include <stdlib.h>

_Static_assert(TILEC_IN - DIRECTION_IN == 0 && TILEC_OUT - DIRECTION_OUT == 0 &&
                   TILEC_INOUT - DIRECTION_INOUT == 0,
               "tilec.h numbers directions as the IR does");

static tilec_extent describe_extent(const LauncherValue *value, const char *spelling) {
  return (tilec_extent){.spelling = spelling,
                        .dimension = value->op == SCALAR_DIMENSION ? value->operands[0] : -1,
                        .size = value->op == SCALAR_CONSTANT ? (int64_t)value->number : -1};
}

static tilec_parameter describe_parameter(const Parameter *parameter, ParameterSpelling spelling,
                                          const LauncherKernel *tables, int index) {
  tilec_parameter described = {.name = parameter->name,
                               .direction = (int)parameter->direction,
                               .type = element_info[parameter->element].name,
                               .type_spelling = spelling.type,
                               .bits = element_info[parameter->element].bits,
                               .rank = parameter->rank};
  const int *shape = tables->parameters[index].shape;
  for (int axis = 0; axis < parameter->rank; axis++)
    described.shape[axis] = describe_extent(&tables->values[shape[axis]], spelling.extents[axis]);
  return described;
}

static ConstantList describe_constants(Arena *arena, const Kernel *kernel) {
  ConstantList constants = {0};
  for (int i = 0; i < kernel->settings.count; i++) {
    const Setting *setting = &kernel->settings.items[i];
    LIST_PUSH(arena, &constants, (tilec_constant){setting->name, setting->value, setting->is_auto});
  }
  return constants;
}

static const LaunchPlan *plan_in(const Compilation *compilation, int module, int kernel) {
  return &compilation->modules.items[module].kernels.items[kernel]->launch;
}

KernelHeading heading_describe(Compilation *compilation, int kernel) {
  Arena *arena = &compilation->arena;
  const ChosenKernel *chosen = &compilation->chosen.items[kernel];
  const LaunchPlan *plan = plan_in(compilation, 0, kernel);
  KernelHeading heading = {.tables = tables_of_kernel(arena, plan)};
  for (int i = 0; i < plan->kernel->parameters.count; i++) {
    ParameterSpelling spelling = frontend_parameter_spelling(chosen->program, chosen->index, i);
    LIST_PUSH(arena, &heading.parameters,
              describe_parameter(&plan->kernel->parameters.items[i], spelling, &heading.tables, i));
  }
  for (int i = 0; i < plan->kernel->dimensions.count; i++) {
    const Dimension *dimension = &plan->kernel->dimensions.items[i];
    LIST_PUSH(arena, &heading.dimensions,
              (tilec_dimension){dimension->name, dimension->is_fixed ? dimension->size : -1});
  }
  for (int i = 0; i < compilation->modules.count; i++)
    LIST_PUSH(arena, &heading.constants,
              describe_constants(arena, plan_in(compilation, i, kernel)->kernel));
  return heading;
}

static bool needs_shape(const KernelHeading *heading, const tilec_argument *arguments,
                        int parameter) {
  return heading->parameters.items[parameter].direction == TILEC_OUT &&
         !arguments[parameter].tensor.data;
}

// The extent of the first axis that is this dimension, among the tensors that have shapes; or null.
static const int64_t *find_dimension(const KernelHeading *heading, const tilec_argument *arguments,
                                     int dimension) {
  for (int i = 0; i < heading->parameters.count; i++) {
    const tilec_parameter *parameter = &heading->parameters.items[i];
    if (needs_shape(heading, arguments, i))
      continue;
    for (int axis = 0; axis < parameter->rank; axis++)
      if (parameter->shape[axis].dimension == dimension)
        return &arguments[i].tensor.shape[axis];
  }
  return NULL;
}

// The launcher reads a dimension off the first axis that has it, which may be an output's. So those
// axes are filled first.
static int copy_dimensions(const KernelHeading *heading, tilec_argument *arguments, int output) {
  const tilec_parameter *parameter = &heading->parameters.items[output];
  for (int axis = 0; axis < parameter->rank; axis++) {
    int dimension = parameter->shape[axis].dimension;
    const int64_t *extent =
        dimension < 0 ? &(int64_t){0} : find_dimension(heading, arguments, dimension);
    if (!extent)
      return launcher_fail(TILEC_ERROR_ARGUMENT, "no tensor gives the dimension `%s` of `%s`",
                           heading->dimensions.items[dimension].name, parameter->name);
    arguments[output].tensor.shape[axis] = *extent;
  }
  return TILEC_OK;
}

// Dense, in C order unless it must be a transposed view. No output has a packed type, whose rows
// would need padding.
static int lay_out(const LauncherCall *call, int output, tilec_tensor *tensor) {
  const LauncherParameter *parameter = &call->kernel->parameters[output];
  int64_t stride = 1;
  for (int place = parameter->rank - 1; place >= 0; place--) {
    int axis = launcher_stored_axis(call, 0, output, place);
    int64_t extent = (int64_t)call->values[parameter->shape[axis]].number;
    tensor->shape[axis] = extent;
    tensor->stride[axis] = stride;
    if (extent > 1 && __builtin_mul_overflow(stride, extent, &stride))
      return launcher_fail(TILEC_ERROR_ARGUMENT, "`%s` would have over 2^63 elements",
                           parameter->name);
  }
  return TILEC_OK;
}

static int infer_shapes(const KernelHeading *heading, tilec_argument *arguments,
                        LauncherCall *call) {
  for (int i = 0; i < heading->parameters.count; i++)
    if (needs_shape(heading, arguments, i) && copy_dimensions(heading, arguments, i))
      return TILEC_ERROR_ARGUMENT;
  // This check is for the values that it leaves. Any fault but an output's is found again below.
  launcher_check(call);
  for (int i = 0; i < heading->parameters.count; i++)
    if (needs_shape(heading, arguments, i) && lay_out(call, i, &arguments[i].tensor))
      return TILEC_ERROR_ARGUMENT;
  return launcher_check(call);
}

int heading_infer_shapes(const KernelHeading *heading, tilec_argument *arguments) {
  LauncherCall call = {.arguments = arguments, .kernel = &heading->tables};
  call.values = calloc((size_t)heading->tables.value_count, sizeof *call.values);
  int status = call.values ? infer_shapes(heading, arguments, &call) : fail_for_memory();
  free(call.values);
  return status;
}
