// The kernels of tilec.h: their headings, launches through the launcher, and libffi closures.
#include "tools/lib/compile/program.h"

#include "backends/host/carrier.h"
#include "frontend/limits.h"

#include <ffi.h>
#include <stdlib.h>
#include <string.h>

enum { TENSOR_MEMBERS = 1 + 2 * LAUNCHER_MAX_RANK };

typedef struct Closure {
  ffi_closure *closure;
  void *code;
  ffi_cif interface;
  ffi_type tensor, *members[TENSOR_MEMBERS + 1], *parameters[1 + MAX_LIST_LENGTH];
} Closure;

static const LauncherKernel *tables_of(const tilec_kernel *kernel) {
  return &kernel->heading.tables;
}

static int refuse_null(void) {
  return launcher_fail(TILEC_ERROR_ARGUMENT, "the kernel is NULL");
}

static int check_loadable(const tilec_kernel *kernel) {
  if (!kernel)
    return refuse_null();
  if (!kernel->program->launcher.module_count)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "the program was not compiled to PTX");
  return TILEC_OK;
}

static int check_count(const tilec_kernel *kernel, const tilec_argument *arguments, int count) {
  if (!kernel)
    return refuse_null();
  const LauncherKernel *tables = tables_of(kernel);
  if (!arguments || count != tables->parameter_count)
    return launcher_fail(TILEC_ERROR_ARGUMENT, "%s takes %d arguments, not %d", tables->name,
                         tables->parameter_count, arguments ? count : 0);
  return TILEC_OK;
}

tilec_kernel *tilec_kernel_at(tilec_program *program, int index) {
  return program ? ITEM_OR_NULL(program->kernels, index) : NULL;
}

tilec_kernel *tilec_find_kernel(tilec_program *program, const char *name) {
  for (int i = 0; program && i < program->kernels.count; i++)
    if (!name || !strcmp(name, tables_of(&program->kernels.items[i])->name))
      return &program->kernels.items[i];
  launcher_fail(TILEC_ERROR_ARGUMENT, "the program has no kernel '%s'", name ? name : "");
  return NULL;
}

const char *tilec_kernel_name(const tilec_kernel *kernel) {
  return kernel ? tables_of(kernel)->name : NULL;
}

const tilec_parameter *tilec_kernel_parameter_at(const tilec_kernel *kernel, int index) {
  return kernel ? ITEM_OR_NULL(kernel->heading.parameters, index) : NULL;
}

const tilec_dimension *tilec_kernel_dimension_at(const tilec_kernel *kernel, int index) {
  return kernel ? ITEM_OR_NULL(kernel->heading.dimensions, index) : NULL;
}

const tilec_constant *tilec_kernel_constant_at(const tilec_kernel *kernel, int module, int index) {
  const ConstantList *constants = kernel ? ITEM_OR_NULL(kernel->heading.constants, module) : NULL;
  return constants ? ITEM_OR_NULL(*constants, index) : NULL;
}

int tilec_kernel_infer_shapes(const tilec_kernel *kernel, tilec_argument *arguments, int count) {
  int status = check_count(kernel, arguments, count);
  return status ? status : heading_infer_shapes(&kernel->heading, arguments);
}

int tilec_kernel_load(tilec_kernel *kernel) {
  int status = check_loadable(kernel);
  return status ? status : launcher_load(&kernel->program->launcher, kernel->index);
}

int tilec_kernel_unload(tilec_kernel *kernel) {
  return kernel ? launcher_unload(&kernel->program->launcher, kernel->index) : refuse_null();
}

int tilec_kernel_launch(tilec_kernel *kernel, const tilec_launch *launch,
                        const tilec_argument *arguments, int count) {
  int status = check_count(kernel, arguments, count);
  if (status == TILEC_OK)
    status = check_loadable(kernel);
  if (status != TILEC_OK)
    return status;
  LauncherCall call = {.arguments = arguments};
  return launcher_run(&kernel->program->launcher, kernel->index, launch, &call);
}

static void call_closure(ffi_cif *interface, void *result, void **values, void *kernel) {
  (void)interface;
  const LauncherKernel *tables = tables_of(kernel);
  tilec_argument arguments[MAX_LIST_LENGTH];
  for (int i = 0; i < tables->parameter_count; i++) {
    const LauncherParameter *parameter = &tables->parameters[i];
    if (parameter->rank)
      arguments[i].tensor = *(const tilec_tensor *)values[1 + i];
    else if (element_is_wide(parameter->type))
      arguments[i] = (tilec_argument){.tensor.shape = {*(const int64_t *)values[1 + i]}};
    else
      arguments[i].number = element_read(scalar_carrier(parameter->type), values[1 + i], 0);
  }
  *(ffi_sarg *)result = tilec_kernel_launch(kernel, *(const tilec_launch **)values[0], arguments,
                                            tables->parameter_count);
}

static void describe_parameters(Closure *closure, const LauncherKernel *tables) {
  static ffi_type *const carriers[ELEMENT_COUNT] = {
      [ELEMENT_BOOL] = &ffi_type_uint8, [ELEMENT_I8] = &ffi_type_sint8,
      [ELEMENT_U8] = &ffi_type_uint8,   [ELEMENT_I16] = &ffi_type_sint16,
      [ELEMENT_I32] = &ffi_type_sint32, [ELEMENT_F32] = &ffi_type_float,
      [ELEMENT_F64] = &ffi_type_double, [ELEMENT_U16] = &ffi_type_uint16,
      [ELEMENT_U32] = &ffi_type_uint32, [ELEMENT_I64] = &ffi_type_sint64,
      [ELEMENT_U64] = &ffi_type_uint64};
  for (int i = 0; i < TENSOR_MEMBERS; i++)
    closure->members[i] = i ? &ffi_type_sint64 : &ffi_type_pointer;
  closure->tensor = (ffi_type){.type = FFI_TYPE_STRUCT, .elements = closure->members};
  closure->parameters[0] = &ffi_type_pointer;
  for (int i = 0; i < tables->parameter_count; i++) {
    const LauncherParameter *parameter = &tables->parameters[i];
    closure->parameters[1 + i] =
        parameter->rank ? &closure->tensor : carriers[scalar_carrier(parameter->type)];
  }
}

static Closure *closure_new(tilec_kernel *kernel) {
  Closure *closure = calloc(1, sizeof *closure);
  if (!closure)
    return NULL;
  describe_parameters(closure, tables_of(kernel));
  closure->closure = ffi_closure_alloc(sizeof(ffi_closure), &closure->code);
  if (closure->closure &&
      ffi_prep_cif(&closure->interface, FFI_DEFAULT_ABI, 1U + tables_of(kernel)->parameter_count,
                   &ffi_type_sint, closure->parameters) == FFI_OK &&
      ffi_prep_closure_loc(closure->closure, &closure->interface, call_closure, kernel,
                           closure->code) == FFI_OK)
    return closure;
  closure_free(closure);
  return NULL;
}

void closure_free(Closure *closure) {
  if (closure && closure->closure)
    ffi_closure_free(closure->closure);
  free(closure);
}

tilec_function tilec_kernel_function(tilec_kernel *kernel) {
  tilec_function function = NULL;
  if (!kernel) {
    refuse_null();
    return NULL;
  }
  pthread_mutex_lock(&kernel->program->lock.mutex);
  if (!kernel->closure)
    kernel->closure = closure_new(kernel);
  if (kernel->closure)
    memcpy(&function, &kernel->closure->code, sizeof function);
  else
    launcher_fail(TILEC_ERROR_MEMORY, "libffi could not make a function");
  pthread_mutex_unlock(&kernel->program->lock.mutex);
  return function;
}
