// Parses the options of all commands. A value follows its option as the next word or after `=`, and
// a one-letter option's may also follow at once, as in `-DK=64`.
#include "tools/cli/options.h"

#include "tools/cli/cli.h"

#include <string.h>

// An option is passed on to the library as its `setting`, or kept at `field`, or both. The field is
// a string, or a bool if the option has no value.
typedef struct Option {
  const char *name, *value;
  unsigned group; // Of OptionGroup; 0 for every command.
  const char *setting;
  size_t field; // 0 for none.
  const char *help;
} Option;

#define SETTING(setting) setting, 0
#define FIELD(member) NULL, offsetof(Options, member)
#define BOTH(setting, member) setting, offsetof(Options, member)

static const Option table[] = {
    {"--target", "T", TAKES_TARGET, SETTING("target"),
     "sm_86, h100, \"RTX 3060\", \"8.0;9.0a\", native, all-major or all"},
    {"-o", "FILE", TAKES_OUTPUT, FIELD(output), "write FILE in place of standard output"},
    {"--emit", "KIND", TAKES_EMIT, FIELD(emit), "ptx, json, c, cubin, ir, lowered or llvm"},
    {"--prefix", "P", TAKES_EMIT, BOTH("prefix", prefix), "start the names of a C launcher with P"},
    {"--embed-cubins", NULL, TAKES_EMIT, BOTH("embed-cubins", wants_cubins),
     "put cubins from ptxas in it too"},
    {"--no-fallback", NULL, TAKES_EMIT, FIELD(refuses_fallbacks),
     "put no code for other GPUs in it"},
    {"--line-info", NULL, TAKES_EMIT, SETTING("line-info"),
     "mark the PTX with source lines, for a profiler"},
    {"--depfile", "FILE", TAKES_EMIT, FIELD(depfile),
     "write a rule for make or ninja, that lists the imported files"},
    {"--baseline", "FILE", TAKES_LISTS, BOTH("baseline", baseline),
     "show changes from this JSON, and fail on a regression"},
    {"--max-slowdown", "P", TAKES_LISTS, SETTING("max-slowdown"),
     "the percent by which a predicted time may grow; the default is 5"},
    {"--no-time", NULL, TAKES_LISTS, SETTING("no-time"), "predict no time, which is quicker"},
    {"--device", "D", TAKES_DEVICE, BOTH("device", device_name),
     "where to run; the default is sim"},
    {"--stats", NULL, TAKES_STATS, BOTH("stats", wants_stats), "print the simulator's counts"},
    {"--unwritten", NULL, TAKES_PROGRAM, SETTING("unwritten"),
     "report reads of device memory that nothing has written"},
    {"--time", NULL, TAKES_PROGRAM, SETTING("time"), "predict the time of each launch"},
    {"--time-only", NULL, TAKES_PROGRAM, SETTING("time-only"),
     "predict it, and do not run the launch"},
    {"--check-indices", NULL, TAKES_INDEX_CHECK, SETTING("check-indices"),
     "with --device ref, warn of reads by an index out of range"},
    {"--seed", "N", TAKES_SEED, SETTING("seed"), "the seed of the random sizes and values"},
    {"--quick", NULL, TAKES_QUICK, SETTING("quick"), "use smaller sizes"},
    {"--device", "D", TAKES_TIMING, BOTH("device", device_name),
     "where to time; the default is gpu"},
    {"--gpu", "NAME", TAKES_TIMING, SETTING("gpu"),
     "predict for this GPU, in place of the target's"},
    {"--dependent-launch", NULL, TAKES_TIMING, SETTING("dependent-launch"),
     "let each launch start before the last has ended"},
    {"--tune", NULL, TAKES_TIMING, SETTING("tune"), "search for the fastest flags"},
    {"--format", "F", TAKES_FORMAT, FIELD(format), "the form of the output; the default is text"},
    {"--kernel", "NAME", TAKES_SOURCE, SETTING("kernel"), "take this one of the file's kernels"},
    {"-D", "NAME=VALUE", TAKES_SOURCE, SETTING("define"), "set a constant, or fix a dimension"},
    {"-I", "FOLDER", TAKES_SOURCE, SETTING("import-folder"), "look for imported files here too"},
    {"--explain", NULL, TAKES_SOURCE, BOTH("explain", wants_remarks),
     "say what was chosen and rejected"},
    {"--mma", "FAMILY", TAKES_SOURCE, SETTING("mma"), "multiply with fma, wmma, mma or wgmma"},
    {"--copy", "METHOD", TAKES_SOURCE, SETTING("copy"), "load tiles with sync, async or tma"},
    {"--warps", "N", TAKES_SOURCE, SETTING("warps"), "the warps that compute a tile"},
    {"--stages", "N", TAKES_SOURCE, SETTING("stages"), "the stages of a ring of loads"},
    {"--cluster", "N", TAKES_SOURCE, SETTING("cluster"), "the blocks of a cluster"},
    {"--without", "S[,S]", TAKES_SOURCE, SETTING("without"),
     "turn schedules off: persistent, overlap, peel and so on"},
    {"--plans", "N", TAKES_SOURCE, SETTING("plans"), "the most plans that a launch chooses from"},
    {"--sizes", "M=A..B,N=C", TAKES_SOURCE, SETTING("sizes"),
     "the sizes to expect; others still work"},
    {"--transposed", "X[,X]", TAKES_SOURCE, SETTING("transposed"),
     "these tensors are transposed views"},
    {"--maybe-transposed", "X", TAKES_SOURCE, SETTING("maybe-transposed"),
     "each launch may give these either way round"},
    {"--ptx-version", "X.Y", TAKES_SOURCE, SETTING("ptx-version"),
     "the .version; the default is the lowest that serves"},
    {"--assume-aligned", NULL, TAKES_SOURCE, SETTING("assume-aligned"),
     "keep only the fastest entry, and refuse other tensors"},
    {"--help", NULL, 0, FIELD(wants_help), "print this"},
};

static bool is_taken(const Option *option, unsigned groups) {
  return !option->group || option->group & groups;
}

void options_describe(unsigned groups, FILE *stream) {
  enum { HELP_COLUMN = 24 };
  for (const Option *option = table; option < table + LENGTH_OF(table); option++)
    if (is_taken(option, groups)) {
      int width = fprintf(stream, "  %s %s", option->name, option->value ? option->value : "");
      fprintf(stream, "%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}

static bool may_vary(const Option *option) {
  static const char *const others[] = {"--kernel", "--without",    "-I",
                                       "--sizes",  "--transposed", "--maybe-transposed"};
  for (int i = 0; i < (int)LENGTH_OF(others); i++)
    if (!strcmp(option->name, others[i]))
      return false;
  return option->group == TAKES_SOURCE && option->value;
}

static bool apply(Options *options, const Option *option, const char *value) {
  void *field = (char *)options + option->field;
  if (option->field && value)
    *(const char **)field = value;
  else if (option->field)
    *(bool *)field = true;
  return !option->setting || cli_set(options, option->setting, value);
}

// Null after reporting that the command takes no such option.
static const Option *find_option(const char *name, unsigned groups) {
  const char *names[LENGTH_OF(table)];
  for (int i = 0; i < LENGTH_OF(table); i++)
    names[i] = is_taken(&table[i], groups) ? table[i].name : NULL;
  int index = cli_choose("option", name, names, LENGTH_OF(table));
  return index < 0 ? NULL : &table[index];
}

static Binding split_at_equals(const char *word) {
  const char *equals = strchr(word, '=');
  if (!equals)
    return (Binding){word, NULL};
  return (Binding){cli_format("%.*s", (int)(equals - word), word), equals + 1};
}

// Splits `--warps=4` or `-DK=64`. The value is null if the word has none.
static Binding split_option(const char *word) {
  if (!strcmp(word, "-h"))
    return (Binding){"--help", NULL};
  if (word[1] == 'o' || word[1] == 'D' || word[1] == 'I')
    return (Binding){cli_format("%.2s", word), word[2] ? word + 2 : NULL};
  return word[1] == '-' ? split_at_equals(word) : (Binding){word, NULL};
}

// Reads the option at `*cursor`, and leaves the cursor on its last word.
static bool parse_option(Options *options, unsigned groups, char ***cursor) {
  Binding given = split_option(**cursor);
  const Option *option = find_option(given.name, groups);
  if (!option)
    return false;
  const char *name = option->name, *value = given.value;
  if (!option->value)
    return value ? cli_error("%s takes no value", name) : apply(options, option, NULL);
  if (!value && (*cursor)[1]) {
    ++*cursor;
    value = **cursor;
  }
  if (!value || !*value)
    return cli_error("%s needs a value: %s %s", name, name, option->value);
  if (groups & TAKES_LISTS && may_vary(option))
    return cli_set(options, "vary", cli_format("%s=%s", option->setting, value));
  return apply(options, option, value);
}

static const char *hint_for_stray(const char *word) {
  if (tilec_target_name(word) || strstr(word, "arch="))
    return "; put a list of targets in quotes";
  return strchr(word, '=') ? "; -D sets a constant" : "";
}

static bool parse_word(Options *options, unsigned groups, char *word) {
  if (groups & TAKES_SOURCE && !options->source) {
    options->source = word;
    return true;
  }
  if (groups & TAKES_BINDINGS) {
    options->bindings[options->binding_count++] = split_at_equals(word);
    return cli_set(options, "bind", word);
  }
  if (groups & TAKES_WORDS) {
    options->words[options->word_count++] = word;
    return true;
  }
  return cli_error("unexpected argument '%s'%s", word, hint_for_stray(word));
}

static Options new_options(char *const *arguments) {
  size_t count = 0;
  while (arguments[count])
    count++;
  Options options = {.settings = tilec_options_new(),
                     .bindings = cli_allocate(count, sizeof(Binding)),
                     .words = cli_allocate(count + 1, sizeof(char *))};
  if (!options.settings)
    cli_exit_for_memory();
  return options;
}

bool options_parse(Options *options, unsigned groups, char **arguments) {
  *options = new_options(arguments);
  bool has_options = true, is_well_formed = true;
  for (; *arguments; arguments++) {
    char *word = *arguments;
    if (has_options && !strcmp(word, "--"))
      has_options = false;
    else if (has_options && word[0] == '-' && word[1])
      is_well_formed &= parse_option(options, groups, &arguments);
    else if (is_well_formed) // After a mistake, a word may be the value of an unknown option.
      is_well_formed = parse_word(options, groups, word);
  }
  return is_well_formed;
}

const char *options_binding(const Options *options, const char *name) {
  for (int i = options->binding_count - 1; i >= 0; i--)
    if (!strcmp(options->bindings[i].name, name))
      return options->bindings[i].value;
  return NULL;
}
