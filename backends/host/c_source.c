// Puts a launcher's source together: its header, the files of launcher/, the tables, and for each
// kernel the functions that hand a call over.
#include "backends/host/c_writer.h"

#include <ctype.h>
#include <string.h>

// Whether support/scalar.c computes it with SCALAR_MATH, which gives 0 in a launcher without math.
static bool calls_math(ScalarOp op) {
  switch (op) {
  case SCALAR_MULTIPLY_ADD:
  case SCALAR_EXP:
  case SCALAR_EXP2:
  case SCALAR_LOG:
  case SCALAR_LOG2:
  case SCALAR_SQRT:
  case SCALAR_RSQRT:
  case SCALAR_TANH:
  case SCALAR_ERF:
  case SCALAR_LOG1P:
  case SCALAR_SIN:
  case SCALAR_COS:
  case SCALAR_FLOOR:
  case SCALAR_CEIL:
  case SCALAR_ROUND: return true;
  case SCALAR_CONSTANT:
  case SCALAR_PARAMETER:
  case SCALAR_DIMENSION:
  case SCALAR_ADD:
  case SCALAR_SUBTRACT:
  case SCALAR_MULTIPLY:
  case SCALAR_MULTIPLY_HIGH:
  case SCALAR_DIVIDE:
  case SCALAR_REMAINDER:
  case SCALAR_CEIL_DIVIDE:
  case SCALAR_SHIFT_LEFT:
  case SCALAR_SHIFT_RIGHT:
  case SCALAR_AND:
  case SCALAR_OR:
  case SCALAR_XOR:
  case SCALAR_NOT:
  case SCALAR_MINIMUM:
  case SCALAR_MAXIMUM:
  case SCALAR_NEGATE:
  case SCALAR_ABSOLUTE:
  case SCALAR_EQUAL:
  case SCALAR_NOT_EQUAL:
  case SCALAR_LESS:
  case SCALAR_LESS_EQUAL:
  case SCALAR_GREATER:
  case SCALAR_GREATER_EQUAL:
  case SCALAR_SELECT:
  case SCALAR_BITCAST:
  case SCALAR_CAST: break;
  }
  return false;
}

static bool kernel_uses_math(const LauncherKernel *kernel) {
  for (int i = 0; i < kernel->value_count; i++)
    if (calls_math(kernel->values[i].op))
      return true;
  return false;
}

static bool uses_math(const LauncherModule *modules, int count, int kernel_count) {
  for (int i = 0; i < count; i++)
    for (int j = 0; j < kernel_count; j++)
      if (kernel_uses_math(&modules[i].kernels[j]))
        return true;
  return false;
}

// The files of support/ name things for the compiler. In a launcher those names get its prefix,
// which no kernel may have. Empty for any other word.
static const char *prefix_of_word(const char *word) {
  static const struct {
    const char *start, *prefix;
  } prefixes[] = {{"element_", "launcher_"}, {"Element", "Launcher"},  {"ELEMENT_", "LAUNCHER_"},
                  {"scalar_", "launcher_"},  {"ScalarOp", "Launcher"}, {"SCALAR_", "LAUNCHER_"}};
  for (int i = 0; i < COUNT_OF(prefixes); i++)
    if (!strncmp(word, prefixes[i].start, strlen(prefixes[i].start)))
      return prefixes[i].prefix;
  return "";
}

static bool is_in_word(char letter) {
  return isalnum((unsigned char)letter) || letter == '_';
}

static void append_line(Text *out, const char *line, const char *end) {
  while (line < end) {
    const char *start = line++;
    while (is_in_word(*start) && is_in_word(*line))
      line++;
    text_append(out, prefix_of_word(start));
    text_append_bytes(out, start, (size_t)(line - start));
  }
}

// All but the lines that include one another.
static void append_launcher(Text *out) {
  static const char include[] = "#include \"";
  for (const Source *file = launcher_texts + 1; file->name; file++) {
    text_append(out, "\n// ----\n");
    for (const char *line = file->text, *end; (end = strchr(line, '\n')); line = end + 1)
      if (strncmp(line, include, strlen(include)) != 0)
        append_line(out, line, end + 1);
  }
}

// How a parameter goes into its tilec_argument.
static const char *assignment_of(const Parameter *parameter) {
  if (parameter->rank)
    return "tensor = ";
  return element_is_wide(parameter->element) ? "tensor.shape[0] = (int64_t)" : "number = (double)";
}

static void write_launch(Text *out, const Kernel *kernel, const char *prefix, int index) {
  text_append(out, "\n");
  c_write_signature(out, kernel, prefix, true);
  text_format(out,
              " {\n  tilec_argument arguments[%d];\n  memset(arguments, 0, sizeof arguments);\n",
              kernel->parameters.count);
  for (int i = 0; i < kernel->parameters.count; i++) {
    text_format(out, "  arguments[%d].%slauncher_given_%d;\n", i,
                assignment_of(&kernel->parameters.items[i]), i);
  }
  text_format(
      out,
      "  LauncherCall call;\n  memset(&call, 0, sizeof call);\n  call.arguments = arguments;\n"
      "  return launcher_run(&launcher_program, %d, launch, &call);\n}\n",
      index);
}

static void write_companions(Text *out, const char *name, int index) {
  text_format(out, "\nint %s_load(void) {\n  return launcher_load(&launcher_program, %d);\n}\n",
              name, index);
  text_format(out, "\nint %s_unload(void) {\n  return launcher_unload(&launcher_program, %d);\n}\n",
              name, index);
  text_format(
      out, "\nconst char *%s_target(void) {\n  return launcher_target(&launcher_program, %d);\n}\n",
      name, index);
  text_format(out, "\nconst char *%s_error(void) {\n  return launcher_message();\n}\n", name);
}

static void write_functions(Text *out, ModulePlans modules, const char *prefix) {
  text_format(out,
              "\n// ---- The functions of the header\n\n"
              "static LauncherState launcher_state;\n"
              "static LauncherLock launcher_lock = LAUNCHER_UNLOCKED;\n"
              "static const LauncherProgram launcher_program = {launcher_modules, %d, "
              "&launcher_state,\n%49s&launcher_lock};\n",
              modules.count, "");
  for (int i = 0; i < modules.items[0]->kernels.count; i++) {
    const Kernel *kernel = modules.items[0]->kernels.items[i]->kernel;
    const char *name = arena_format(out->arena, "%s%s", prefix, kernel->name);
    CNames functions = c_function_names(out->arena, name);
    text_append(out, "\n");
    for (int j = 0; j < functions.count; j++)
      if (c_can_be_macro(functions.items[j]))
        text_format(out, "#undef %s\n", functions.items[j]);
    write_launch(out, kernel, prefix, i);
    write_companions(out, name, i);
  }
}

bool c_source_write(ModulePlans modules, const char *prefix, LauncherFiles *files,
                    Diagnostics *diagnostics) {
  const ModulePlan *first = modules.items[0];
  if (!c_names_check(first, prefix, diagnostics))
    return false;
  Text *out = &files->source;
  files->source = files->header = (Text){.arena = diagnostics->arena};
  const LauncherModule *tables = tables_of_modules(out->arena, modules);
  bool needs_math = uses_math(tables, modules.count, first->kernels.count);
  c_write_header(&files->header, first, prefix, diagnostics->source);
  text_format(
      out,
      "%s\n// The above is the header. The rest is the launcher, the plans and the code for "
      "each target, and\n// last the header's functions. Link it with %s.\n"
      "#define LAUNCHER_GENERATED\n%s",
      text_string(&files->header),
      needs_math ? "-lm, and before glibc 2.34 with -ldl -lpthread"
                 : "-ldl -lpthread before glibc 2.34",
      needs_math ? "" : "#define LAUNCHER_WITHOUT_MATH\n");
  append_launcher(out);
  c_write_modules(out, tables, modules.count, first->kernels.count);
  write_functions(out, modules, prefix);
  return true;
}
