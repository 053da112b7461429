// Loads PTX: reads it, checks it against the GPU, places its variables and decodes its kernels.
#include "tools/sim/driver/module.h"

#include "isa/check/check.h"
#include "tools/sim/driver/timing.h"
#include "tools/sim/instructions/decoder.h"

#include <stdio.h>
#include <stdlib.h>

// Refuses what the assembler in NVIDIA's driver would, for this target, version and GPU.
static CUresult check_legality(Module *module, const Target **target) {
  const PtxModule *ptx = module->ptx;
  int newest = driver_release()->ptx_version;
  if (ptx->version > newest) {
    diagnose(&module->diagnostics, SEVERITY_ERROR, ptx->version_location,
             "the simulator reads PTX up to %d.%d", newest / 10, newest % 10);
    return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  }
  if (module->diagnostics.list.count) // The reader warns only of directives that it does not know.
    diagnose(&module->diagnostics, SEVERITY_ERROR, module->diagnostics.list.items[0].location,
             "the simulator cannot run a directive that it does not know");
  Diagnostics findings = {.arena = &module->arena, .source = &module->source};
  *target = check_ptx(&findings, driver.gpu).target;
  for (int i = 0; i < findings.list.count; i++)
    if (findings.list.items[i].severity == SEVERITY_ERROR)
      diagnose(&module->diagnostics, SEVERITY_ERROR, findings.list.items[i].location, "%s",
               findings.list.items[i].message);
  if (!findings.error_count && (!*target || ptx->address_size != 64))
    diagnose(&module->diagnostics, SEVERITY_ERROR, ptx->target_location,
             "only known targets with .address_size 64 are simulated");
  if (!module->diagnostics.error_count)
    return CUDA_SUCCESS;
  return is_ptx_version(ptx->version) ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
}

static uint64_t initial_bits(Module *module, const PtxVariable *variable, const PtxOperand *value) {
  if (value->kind == PTX_OPERAND_DERIVED)
    diagnose(&module->diagnostics, SEVERITY_ERROR, value->location,
             "this kind of initial value is not simulated");
  if (value->variable)
    return module->addresses[value->variable->index] + value->bits;
  if (value->kind == PTX_OPERAND_F64 && variable->element_bytes == 4)
    return f32_bits((float)f64_from_bits(value->bits));
  if (value->kind == PTX_OPERAND_F32 && variable->element_bytes == 8)
    return f64_bits(f32_from_bits(value->bits));
  return value->bits;
}

static CUresult place_variables(Context *context, Module *module, const PtxVariables *variables) {
  for (int i = 0; i < variables->count; i++) {
    const PtxVariable *variable = variables->items[i];
    if ((variable->space != PTX_SPACE_GLOBAL && variable->space != PTX_SPACE_CONST) ||
        variable->is_extern || !variable->bytes)
      continue;
    const Allocation *allocation =
        memory_allocate(&context->memory, (uint64_t)variable->bytes, ALLOCATION_VARIABLE);
    if (!allocation)
      return CUDA_ERROR_OUT_OF_MEMORY;
    module->addresses[variable->index] = allocation->address;
    memset(allocation->bytes, 0, allocation->size);
    for (int j = 0; j < variable->initializer.count; j++) {
      uint64_t bits[2] = {initial_bits(module, variable, &variable->initializer.items[j])};
      memcpy(allocation->bytes + (size_t)j * (size_t)variable->element_bytes, bits,
             (size_t)variable->element_bytes);
    }
  }
  return module->diagnostics.error_count ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

static CUresult add_function(Context *context, Module *module, const Program *program,
                             const PtxFunction *entry) {
  for (int i = 0; i < entry->directives.count; i++) {
    const PtxDirective *directive = &entry->directives.items[i];
    if (!word_is_among(directive->name, "maxntid reqntid minnctapersm maxnctapersm maxnreg "
                                        "reqnctapercluster explicitcluster maxclusterrank")) {
      diagnose(&module->diagnostics, SEVERITY_ERROR, directive->location,
               "the simulator does not know .%s", directive->name);
      return CUDA_ERROR_INVALID_PTX;
    }
  }
  const Kernel *kernel = decode_kernel(program, entry);
  if (!kernel)
    return CUDA_ERROR_INVALID_PTX;
  if (function_fixed_shared(kernel) > driver.gpu->shared_per_block) {
    diagnose(&module->diagnostics, SEVERITY_ERROR, entry->location,
             "'%s' takes %d bytes of shared memory, but %s has %d", entry->name,
             function_fixed_shared(kernel), driver.gpu->name, driver.gpu->shared_per_block);
    return CUDA_ERROR_INVALID_PTX;
  }
  Function *function = ARENA_NEW(&module->arena, Function);
  int room = driver.gpu->shared_default - function_fixed_shared(kernel);
  *function =
      (Function){.module = module,
                 .kernel = kernel,
                 .target = program->target,
                 .attributes = {.dynamic_shared_limit = room < 0 ? 0 : room, .carveout = -1}};
  function_read_sizes(entry, "reqnctapercluster", function->attributes.cluster);
  LIST_PUSH(&module->arena, &module->functions, function);
  handle_add(&context->handles, &function->handle, HANDLE_FUNCTION);
  return CUDA_SUCCESS;
}

static CUresult translate(Context *context, Module *module, const char *text) {
  module->source =
      (Source){"module", arena_string(&module->arena, text, strlen(text)), strlen(text)};
  module->diagnostics = (Diagnostics){.arena = &module->arena, .source = &module->source};
  const PtxModule *ptx = module->ptx = ptx_read(&module->diagnostics);
  if (!ptx)
    return CUDA_ERROR_INVALID_PTX;
  if (module->diagnostics.list.count) { // The reader warns only of unknown directives.
    diagnose(&module->diagnostics, SEVERITY_ERROR, module->diagnostics.list.items[0].location,
             "a module with an unknown directive cannot be simulated");
    return CUDA_ERROR_INVALID_PTX;
  }
  module->addresses = ARENA_ARRAY(&module->arena, uint64_t, ptx->variable_count);
  Program program = {.diagnostics = &module->diagnostics,
                     .module = ptx,
                     .gpu = driver.gpu,
                     .addresses = module->addresses};
  CUresult status = check_legality(module, &program.target);
  status = status ? status : place_variables(context, module, &ptx->variables);
  for (int i = 0; !status && i < ptx->functions.count; i++)
    status = place_variables(context, module, &ptx->functions.items[i]->variables);
  for (int i = 0; !status && i < ptx->functions.count; i++)
    if (ptx->functions.items[i]->is_entry && ptx->functions.items[i]->has_body)
      status = add_function(context, module, &program, ptx->functions.items[i]);
  return status;
}

void module_destroy(Context *context, Module *module) {
  timing_forget(context);
  for (int i = 0; module->addresses && i < module->ptx->variable_count; i++)
    if (module->addresses[i])
      memory_release(&context->memory, memory_below(&context->memory, module->addresses[i]));
  for (int i = 0; i < module->functions.count; i++)
    handle_remove(&context->handles, &module->functions.items[i]->handle);
  handle_remove(&context->handles, &module->handle);
  arena_free(&module->arena);
  free(module);
}

static void **option_value(const JitOptions *options, CUjit_option name) {
  for (unsigned i = 0; i < options->count; i++)
    if (options->names[i] == name)
      return &options->values[i];
  return NULL;
}

// Returns whether the caller gave room for it.
static bool write_log(const JitOptions *options, CUjit_option buffer_name, CUjit_option size_name,
                      const char *text) {
  void **buffer = option_value(options, buffer_name), **size = option_value(options, size_name);
  if (!buffer || !*buffer || !size || !(unsigned)(uintptr_t)*size)
    return false;
  snprintf(*buffer, (unsigned)(uintptr_t)*size, "%s", text);
  uintptr_t length = strlen(*buffer);
  memcpy(size, &length, sizeof length);
  return true;
}

static CUresult translate_and_report(Context *context, Module *module, const char *text,
                                     const JitOptions *options) {
  jmp_buf on_exhaustion;
  module->arena.on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion))
    return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult status = translate(context, module, text);
  Text log = {.arena = &module->arena};
  diagnostics_render(&module->diagnostics, &log);
  write_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
  if (!write_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                 text_string(&log)) &&
      log.length)
    fprintf(driver_log(), "tilec sim: %s", text_string(&log));
  return status;
}

static CUresult refuse_binary(const JitOptions *options) {
  static const char reason[] = "the simulator runs PTX, not cubins or fat binaries; a cubin holds "
                               "its PTX only if it was made with -lineinfo";
  return write_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, reason)
             ? CUDA_ERROR_NO_BINARY_FOR_GPU
             : driver_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "%s", reason);
}

CUresult module_load(Context *context, Image image, const JitOptions *options, Module **out) {
  if (!out || !image.bytes || (options->count && (!options->names || !options->values)))
    return CUDA_ERROR_INVALID_VALUE;
  char *ptx = NULL;
  CUresult status = image_to_ptx(image, &ptx);
  if (status)
    return status == CUDA_ERROR_NO_BINARY_FOR_GPU ? refuse_binary(options) : status;
  Module *module = calloc(1, sizeof *module);
  status = module ? translate_and_report(context, module, ptx, options) : CUDA_ERROR_OUT_OF_MEMORY;
  free(ptx);
  if (!module)
    return status;
  module->arena.on_exhaustion = NULL;
  handle_add(&context->handles, &module->handle, HANDLE_MODULE);
  if (status)
    module_destroy(context, module);
  else
    *out = module;
  return status;
}

static CUresult load_into_current(Image image, JitOptions options, Module **module) {
  Context *context;
  CUresult status = driver_enter_context(&context);
  status = status ? status : capture_forbids(context, "a module is loaded");
  return driver_leave(status ? status : module_load(context, image, &options, module));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned option_count,
                            CUjit_option *names, void **values) {
  JitOptions options = {option_count, names, values};
  return load_into_current((Image){image, SIZE_MAX}, options, module);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image) {
  return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule *module, const char *path) {
  Image image = {0};
  CUresult status = image_read_file(path, &image);
  status = status ? status : load_into_current(image, (JitOptions){0}, module);
  free((void *)image.bytes);
  return status;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
  if (!mode)
    return CUDA_ERROR_INVALID_VALUE;
  *mode = CU_MODULE_EAGER_LOADING;
  return CUDA_SUCCESS;
}

// Takes the lock, as driver_enter does.
static CUresult enter_module(Context **context, const Module *module) {
  CUresult status = driver_enter_context(context);
  if (status)
    return status;
  return handle_is_in((*context)->handles, module, HANDLE_MODULE) ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleUnload(CUmodule module) {
  Context *context;
  CUresult status = enter_module(&context, module);
  if (!status && module->library)
    status = CUDA_ERROR_NOT_PERMITTED;
  if (!status)
    module_destroy(context, module);
  return driver_leave(status);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  Context *context;
  CUresult status = enter_module(&context, module);
  if (status || !function || !name)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  for (int i = 0; i < module->functions.count; i++)
    if (!strcmp(module->functions.items[i]->kernel->function->name, name)) {
      *function = module->functions.items[i];
      return driver_leave(CUDA_SUCCESS);
    }
  return driver_leave(CUDA_ERROR_NOT_FOUND);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module) {
  Context *context;
  CUresult status = enter_module(&context, module);
  if (status || !count)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  *count = (unsigned)module->functions.count;
  return driver_leave(CUDA_SUCCESS);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned room, CUmodule module) {
  Context *context;
  CUresult status = enter_module(&context, module);
  if (status || !functions)
    return driver_leave(status ? status : CUDA_ERROR_INVALID_VALUE);
  for (unsigned i = 0; i < room && i < (unsigned)module->functions.count; i++)
    functions[i] = module->functions.items[i];
  return driver_leave(CUDA_SUCCESS);
}

CUresult module_find_global(const Module *module, const char *name, CUdeviceptr *address,
                            size_t *bytes) {
  if (!name)
    return CUDA_ERROR_INVALID_VALUE;
  for (int i = 0; i < module->ptx->variables.count; i++) {
    const PtxVariable *variable = module->ptx->variables.items[i];
    if (!module->addresses[variable->index] || strcmp(variable->name, name) != 0)
      continue;
    if (address)
      *address = module->addresses[variable->index];
    if (bytes)
      *bytes = (size_t)variable->bytes;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *bytes, CUmodule module,
                              const char *name) {
  Context *context;
  CUresult status = enter_module(&context, module);
  return driver_leave(status ? status : module_find_global(module, name, address, bytes));
}
