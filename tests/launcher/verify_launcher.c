// `verify_launcher LIBRARY ARGUMENT...` is `tilec verify ARGUMENT...`, but each launch calls the
// kernel's generated function in the shared library, through libffi.
#include "tools/cli/cli.h"
#include "tools/lib/run/device.h"
#include "tools/lib/run/simulator.h"

#include <dlfcn.h>
#include <ffi.h>
#include <string.h>

enum { MOST_PARAMETERS = 64, TENSOR_MEMBERS = 11 };

static void *library;

typedef union Scalar {
  int8_t i8;
  uint8_t u8;
  int16_t i16;
  int32_t i32;
  uint64_t bits;
  float f32;
  double f64;
} Scalar;

// As docs/launcher.md says that scalars are passed.
static ffi_type *pass_scalar(Element element, const tilec_argument *given, Scalar *scalar) {
  double number = given->number;
  uint64_t bits = element_encode(element, number);
  switch (element) {
  case ELEMENT_I8:
  case ELEMENT_I4: scalar->i8 = (int8_t)number; return &ffi_type_sint8;
  case ELEMENT_BOOL:
  case ELEMENT_U8:
  case ELEMENT_U4:
  case ELEMENT_B1: scalar->u8 = (uint8_t)number; return &ffi_type_uint8;
  case ELEMENT_I16: scalar->i16 = (int16_t)number; return &ffi_type_sint16;
  case ELEMENT_I32: scalar->i32 = (int32_t)number; return &ffi_type_sint32;
  case ELEMENT_U16: scalar->i16 = (int16_t)bits; return &ffi_type_uint16;
  case ELEMENT_U32: scalar->i32 = (int32_t)bits; return &ffi_type_uint32;
  case ELEMENT_I64:
  case ELEMENT_U64: // The tensor holds what a double has no room for.
    scalar->bits = bits + (uint64_t)given->tensor.shape[0];
    return &ffi_type_uint64;
  case ELEMENT_F64: scalar->f64 = number; return &ffi_type_double;
  default: scalar->f32 = (float)number; return &ffi_type_float;
  }
}

static void (*find(const char *kernel, const char *suffix))(void) {
  char name[256];
  void (*function)(void) = NULL;
  snprintf(name, sizeof name, "%s%s", kernel, suffix);
  *(void **)&function = dlsym(library, name);
  return function;
}

// The generated launcher must find the very simulator that holds the tensors, as libcuda.so.1.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for what replaces a function.
const char *__wrap_simulator_private_path(Task *task) {
  return arena_format(task->arena, "%s/libcuda.so.1", simulator_folder(task));
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): likewise.
int __wrap_device_launch(Device *device, const LaunchPlan *plan, LauncherCall *call,
                         const Entry **entry) {
  const Kernel *kernel = plan->kernel;
  ffi_type *members[TENSOR_MEMBERS + 1] = {&ffi_type_pointer};
  for (int i = 1; i < TENSOR_MEMBERS; i++)
    members[i] = &ffi_type_sint64;
  ffi_type tensor = {.type = FFI_TYPE_STRUCT, .elements = members};
  const tilec_launch *launch = &device->launch;
  ffi_type *types[1 + MOST_PARAMETERS] = {&ffi_type_pointer};
  void *values[1 + MOST_PARAMETERS] = {&launch};
  Scalar scalars[MOST_PARAMETERS];
  for (int i = 0; i < kernel->parameters.count; i++) {
    const Parameter *parameter = &kernel->parameters.items[i];
    const tilec_argument *argument = &call->arguments[i];
    types[1 + i] =
        parameter->rank ? &tensor : pass_scalar(parameter->element, argument, &scalars[i]);
    values[1 + i] = parameter->rank ? (void *)&argument->tensor : &scalars[i];
  }
  ffi_cif interface;
  ffi_sarg status = TILEC_ERROR_MEMORY;
  if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, 1U + kernel->parameters.count, &ffi_type_sint,
                   types) == FFI_OK)
    ffi_call(&interface, find(kernel->name, ""), &status, values);
  const char *(*error)(void) = (const char *(*)(void))find(kernel->name, "_error");
  *entry =
      plan->entries.items[0]; // The launcher does not tell, and the case was made for this one.
  return status ? launcher_fail(TILEC_ERROR_DRIVER, "%s", error()) : TILEC_OK;
}

int main(int count, char **arguments) {
  library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
  if (!library)
    return !cli_error("name a shared library that holds a launcher");
  Options options;
  Status status = options_parse(&options, command_verify.groups, arguments + 2)
                      ? command_verify.run(&options)
                      : STATUS_USAGE;
  tilec_options_free(options.settings);
  return (int)status;
}
