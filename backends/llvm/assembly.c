#include "backends/llvm/assembly.h"

#include <string.h>

Assembly assembly_begin(Emitter *emitter, LLVMTypeRef result_type, int result_count,
                        const Ref *initial) {
  return (Assembly){emitter, result_type, result_count, initial, .text.arena = emitter->arena};
}

static void add_input(Assembly *assembly, Ref value) {
  LIST_PUSH(assembly->emitter->arena, &assembly->inputs, value);
}

static void append_input(Assembly *assembly, Ref value) {
  text_format(&assembly->text, "$%d", assembly->result_count + assembly->inputs.count);
  add_input(assembly, value);
}

// The inputs `values`, or else the results from `first` on.
static void append_list(Assembly *assembly, const Ref *values, int first, int count) {
  text_append(&assembly->text, count > 1 ? "{" : "");
  for (int i = 0; i < count; i++) {
    text_append(&assembly->text, !i ? "" : i % 12 ? ", " : ",\n\t\t");
    if (values)
      append_input(assembly, values[i]);
    else
      text_format(&assembly->text, "$%d", first + i);
  }
  text_append(&assembly->text, count > 1 ? "}" : "");
}

static void append_format(Assembly *assembly, const char *format, va_list arguments) {
  for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
    text_append_bytes(&assembly->text, format, (size_t)(mark - format));
    if (mark[1] == 'd') {
      text_format(&assembly->text, "%d", va_arg(arguments, int));
    } else if (mark[1] == 's') {
      text_append(&assembly->text, va_arg(arguments, const char *));
    } else if (mark[1] == 'v') {
      append_input(assembly, va_arg(arguments, Ref));
    } else {
      const Ref *values = mark[1] == 'l' ? va_arg(arguments, Ref *) : NULL;
      int first = mark[1] == 'o' ? va_arg(arguments, int) : 0;
      append_list(assembly, values, first, va_arg(arguments, int));
    }
  }
  text_append(&assembly->text, format);
}

#define APPEND_ARGUMENTS(assembly, format)                                                         \
  do {                                                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    append_format(assembly, format, arguments);                                                    \
    va_end(arguments);                                                                             \
  } while (0)

static void start(Assembly *assembly, Ref guard, const Instruction *instruction,
                  const char *spelling) {
  Emitter *emitter = assembly->emitter;
  const char *objection = objection_text(
      emitter->arena, instruction_objection(instruction, emitter->lowering->platform));
  if (objection)
    diagnose(emitter->diagnostics, SEVERITY_ERROR, emitter->lowering->kernel->location,
             "the kernel uses %s, which %s", spelling, objection);
  emitter->ptx_version = larger(emitter->ptx_version, instruction->ptx_version);
  text_append(&assembly->text, assembly->text.length ? "\n\t" : "");
  if (guard)
    assembly_append(assembly, "@%v ", guard);
  text_append(&assembly->text, spelling);
}

void assembly_append(Assembly *assembly, const char *format, ...) {
  APPEND_ARGUMENTS(assembly, format);
}

void assembly_add(Assembly *assembly, Ref guard, InstructionCode code, const char *format, ...) {
  start(assembly, guard, &instructions[code], instructions[code].spelling);
  APPEND_ARGUMENTS(assembly, format);
}

void assembly_add_matrix(Assembly *assembly, const Product *product, const char *format, ...) {
  start(assembly, NULL, &product->instruction->base, product->spelling);
  APPEND_ARGUMENTS(assembly, format);
}

static const char *constraint_of(const Emitter *emitter, LLVMTypeRef type) {
  return type == emitter->i1    ? "b"
         : type == emitter->i16 ? "h"
         : type == emitter->i32 ? "r"
         : type == emitter->f32 ? "f"
         : type == emitter->f64 ? "d"
                                : "l";
}

static LLVMTypeRef result_type(const Assembly *assembly, int index) {
  return assembly->initial ? LLVMTypeOf(assembly->initial[index]) : assembly->result_type;
}

static Text constraints_of(const Assembly *assembly) {
  const Emitter *emitter = assembly->emitter;
  Text text = {.arena = emitter->arena};
  for (int i = 0; i < assembly->result_count; i++)
    text_format(&text, "=%s,", constraint_of(emitter, result_type(assembly, i)));
  for (int i = 0; i < assembly->inputs.count; i++)
    text_format(&text, "%s,", constraint_of(emitter, LLVMTypeOf(assembly->inputs.items[i])));
  for (int i = 0; assembly->initial && i < assembly->result_count; i++)
    text_format(&text, "%d,", i);
  text.length -= text.length > 0;
  return text;
}

static LLVMTypeRef signature_of(const Assembly *assembly) {
  const Emitter *emitter = assembly->emitter;
  int results = assembly->result_count, inputs = assembly->inputs.count;
  LLVMTypeRef *types = ARENA_ARRAY(emitter->arena, LLVMTypeRef, results + inputs + 1);
  for (int i = 0; i < results + inputs; i++)
    types[i] =
        i < results ? result_type(assembly, i) : LLVMTypeOf(assembly->inputs.items[i - results]);
  LLVMTypeRef result = results > 1
                           ? LLVMStructTypeInContext(emitter->context, types, results, false)
                       : results == 1 ? types[0]
                                      : LLVMVoidTypeInContext(emitter->context);
  return LLVMFunctionType(result, types + results, inputs, false);
}

static void add_attribute(const Emitter *emitter, Ref call, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                           LLVMCreateEnumAttribute(emitter->context, kind, 0));
}

void assembly_finish(Assembly *assembly, Ref *results) {
  Emitter *emitter = assembly->emitter;
  Text constraints = constraints_of(assembly);
  for (int i = 0; assembly->initial && i < assembly->result_count; i++)
    add_input(assembly, assembly->initial[i]);
  LLVMTypeRef signature = signature_of(assembly);
  Ref callee = LLVMGetInlineAsm(signature, text_string(&assembly->text), assembly->text.length,
                                text_string(&constraints), constraints.length, !assembly->is_pure,
                                false, LLVMInlineAsmDialectATT, false);
  Ref call = LLVMBuildCall2(emitter->builder, signature, callee, assembly->inputs.items,
                            assembly->inputs.count, "");
  add_attribute(emitter, call, "nounwind");
  add_attribute(emitter, call, assembly->is_pure ? "memory" : "convergent"); // memory(none)
  if (assembly->is_pure)
    add_attribute(emitter, call, "willreturn");
  for (int i = 0; results && i < assembly->result_count; i++)
    results[i] =
        assembly->result_count > 1 ? LLVMBuildExtractValue(emitter->builder, call, i, "") : call;
}

void emit_instruction(Emitter *emitter, Ref guard, InstructionCode code, const char *format, ...) {
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  assembly_add(&assembly, guard, code, "");
  APPEND_ARGUMENTS(&assembly, format);
  assembly_finish(&assembly, NULL);
}

Ref emit_pure(Emitter *emitter, LLVMTypeRef type, InstructionCode code, const char *format, ...) {
  Assembly assembly = assembly_begin(emitter, type, 1, NULL);
  assembly.is_pure = true;
  assembly_add(&assembly, NULL, code, " %o, ", 0, 1);
  APPEND_ARGUMENTS(&assembly, format);
  Ref result = NULL;
  assembly_finish(&assembly, &result);
  return result;
}

Ref emit_shuffle(Emitter *emitter, InstructionCode code, Ref word, int lane) {
  LLVMTypeRef type = LLVMTypeOf(word);
  if (type == emitter->f64) {
    Ref halves = LLVMBuildBitCast(emitter->builder, word, LLVMVectorType(emitter->i32, 2), "");
    for (int i = 0; i < 2; i++) {
      Ref half = LLVMBuildExtractElement(emitter->builder, halves, emit_int(emitter, i), "");
      halves =
          LLVMBuildInsertElement(emitter->builder, halves, emit_shuffle(emitter, code, half, lane),
                                 emit_int(emitter, i), "");
    }
    return LLVMBuildBitCast(emitter->builder, halves, type, "");
  }
  bool is_narrow = type != emitter->f32 && type != emitter->i32;
  word = is_narrow ? LLVMBuildZExt(emitter->builder, word, emitter->i32, "") : word;
  Assembly assembly = assembly_begin(emitter, LLVMTypeOf(word), 1, NULL);
  assembly_add(&assembly, NULL, code, " %o, %v, %d, 31, 0xffffffff;", 0, 1, word, lane);
  assembly_finish(&assembly, &word);
  return is_narrow ? LLVMBuildTrunc(emitter->builder, word, type, "") : word;
}

void emit_comment(Emitter *emitter, const char *format, ...) {
  Assembly assembly = assembly_begin(emitter, NULL, 0, NULL);
  va_list arguments;
  va_start(arguments, format);
  text_format(&assembly.text, "// line %d: %s", emitter->location.line,
              arena_format_list(emitter->arena, format, arguments));
  va_end(arguments);
  assembly_finish(&assembly, NULL);
}
