// Drives LLVM: one context for each module, no IR passes, and the NVPTX back end's own text.
#include "backends/llvm/module.h"

#include "backends/llvm/emitter.h"
#include "backends/llvm/legacy.h"
#include "backends/llvm/lines.h"
#include "backends/llvm/prune.h"
#include "backends/llvm/release.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>

static const char triple[] = "nvptx64-nvidia-cuda";

static void register_target(void) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  llvm_configure();
}

// Takes over a message of LLVM's, and reports it if `has_failed`.
static bool check(Emitter *emitter, bool has_failed, char *message) {
  if (has_failed)
    diagnose(emitter->diagnostics, SEVERITY_ERROR, (Location){0}, "internal error: LLVM says: %s",
             message);
  LLVMDisposeMessage(message);
  return !has_failed;
}

// LLVM reports some faults only here, and then claims success.
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *emitter) {
  check(emitter, LLVMGetDiagInfoSeverity(info) == LLVMDSError, LLVMGetDiagInfoDescription(info));
}

// A target that some LLVM does not know gets the code of a neighbour; the header is ours anyway.
static const Target *processor_for(const Target *target) {
  if (!target_has(target, FEATURE_GENERIC_ADDRESSES))
    return target_first_with(FEATURE_GENERIC_ADDRESSES);
  while (target->ptx_version > LLVM_NEWEST_PTX)
    target = target_plain(target) - 1;
  return target;
}

static const char *print_ptx(Emitter *emitter, const Target *target) {
  LLVMTargetRef nvptx = NULL;
  char *message = NULL;
  bool has_failed = LLVMGetTargetFromTriple(triple, &nvptx, &message);
  if (!check(emitter, has_failed, message))
    return NULL;
  // At level None, LLVM copies accumulators about and ptxas then serialises wgmma.
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(nvptx, triple, processor_for(target)->name, "", LLVMCodeGenLevelLess,
                              LLVMRelocDefault, LLVMCodeModelDefault);
  LLVMMemoryBufferRef buffer = NULL;
  message = NULL;
  has_failed = LLVMTargetMachineEmitToMemoryBuffer(machine, emitter->module, LLVMAssemblyFile,
                                                   &message, &buffer);
  const char *text = NULL;
  if (check(emitter, has_failed, message))
    text = arena_string(emitter->arena, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  LLVMDisposeTargetMachine(machine);
  if (text && !target_has(target, FEATURE_BIT_FIELDS))
    return legacy_expand_bit_fields(emitter->arena, text);
  return text;
}

static const char *print_module(Emitter *emitter, const Target *target, BackendOutput output) {
  char *message = NULL;
  bool has_failed = LLVMVerifyModule(emitter->module, LLVMReturnStatusAction, &message);
  if (!check(emitter, has_failed, message))
    return NULL;
  if (output == BACKEND_PTX)
    return print_ptx(emitter, target);
  message = LLVMPrintModuleToString(emitter->module);
  const char *text = arena_format(emitter->arena, "%s", message);
  LLVMDisposeMessage(message);
  return text;
}

static void emit_entries(Emitter *emitter, Lowering *const *lowerings, int count) {
  if (setjmp(emitter->size.on_excess))
    return;
  for (int i = 0; i < count; i++) {
    emit_entry(emitter, lowerings[i]);
    prune_unused(emitter);
    merge_assembly(emitter);
  }
}

// False if the arena is exhausted, which must not jump past the disposal of LLVM's objects.
static bool build_and_print(Emitter *emitter, Lowering *const *lowerings, int count,
                            BackendOutput output, const char **text) {
  jmp_buf on_exhaustion, *outer = emitter->arena->on_exhaustion;
  emitter->arena->on_exhaustion = &on_exhaustion;
  if (setjmp(on_exhaustion)) {
    emitter->arena->on_exhaustion = outer;
    lines_end_module(emitter);
    return false;
  }
  int errors = emitter->diagnostics->error_count;
  if (lowerings[0]->options->has_line_info)
    lines_begin_module(emitter);
  emit_entries(emitter, lowerings, count);
  lines_end_module(emitter);
  if (emitter->diagnostics->error_count == errors)
    *text = print_module(emitter, lowerings[0]->platform.target, output);
  emitter->arena->on_exhaustion = outer;
  return true;
}

const char *llvm_compile(Arena *arena, const Target *target, Lowering *const *lowerings, int count,
                         BackendOutput output, int *ptx_version, Diagnostics *diagnostics) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_target);
  LLVMContextRef context = LLVMContextCreate();
  Emitter emitter = {.arena = arena,
                     .diagnostics = diagnostics,
                     .context = context,
                     .module = LLVMModuleCreateWithNameInContext("tilec", context),
                     .builder = LLVMCreateBuilderInContext(context),
                     .i1 = LLVMInt1TypeInContext(context),
                     .i8 = LLVMInt8TypeInContext(context),
                     .i16 = LLVMInt16TypeInContext(context),
                     .i32 = LLVMInt32TypeInContext(context),
                     .i64 = LLVMInt64TypeInContext(context),
                     .f64 = LLVMDoubleTypeInContext(context),
                     .f32 = LLVMFloatTypeInContext(context),
                     .ptx_version = larger(target->ptx_version, LEAST_PTX_VERSION)};
  LLVMContextSetDiagnosticHandler(context, on_diagnostic, &emitter);
  LLVMSetTarget(emitter.module, triple);
  int errors = diagnostics->error_count;
  const char *text = NULL;
  bool has_memory = build_and_print(&emitter, lowerings, count, output, &text);
  LLVMDisposeBuilder(emitter.builder);
  LLVMDisposeModule(emitter.module);
  LLVMContextDispose(context);
  if (!has_memory)
    arena_exhaust(arena);
  *ptx_version = emitter.ptx_version;
  return diagnostics->error_count == errors ? text : NULL;
}
