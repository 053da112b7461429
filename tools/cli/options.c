// Parses the options of all commands. A value follows its option as the next word or after `=`, and
// a one-letter option's may also follow at once, as in `-DK=64`.
#include "tools/cli/options.h"

#include "tools/cli/cli.h"

#include <string.h>

static bool is_well(const char *fault) {
  return !fault || cli_error("%s", fault);
}

int cli_choose(const char *what, const char *word, const char *const *choices, int count) {
  int index = 0;
  return cli_status(tilec_choose(what, word, choices, count, &index)) == STATUS_OK ? index : -1;
}

int options_choose(Arena *arena, const char *what, const char *word, const char *const *choices,
                   int count) {
  int index = 0;
  is_well(request_choose(arena, what, word, choices, count, &index));
  return index;
}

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
    {"--emit", "KIND", TAKES_EMIT, FIELD(emit), "ptx, json, c, cubin, ir, lowered[:PASS] or llvm"},
    {"--prefix", "P", TAKES_EMIT, BOTH("prefix", prefix), "start the names of a C launcher with P"},
    {"--embed-cubins", NULL, TAKES_EMIT, BOTH("embed-cubins", wants_cubins),
     "put cubins from ptxas in it too"},
    {"--no-fallback", NULL, TAKES_EMIT, FIELD(refuses_fallbacks),
     "put no code for other GPUs in it"},
    {"--line-info", NULL, TAKES_EMIT, SETTING("line-info"),
     "mark the PTX with source lines, for a profiler"},
    {"--baseline", "FILE", TAKES_LISTS, BOTH("baseline", baseline),
     "show changes from this JSON, and fail on a regression"},
    {"--max-slowdown", "P", TAKES_LISTS, BOTH("max-slowdown", max_slowdown),
     "the percent by which a predicted time may grow; the default is 5"},
    {"--no-time", NULL, TAKES_LISTS, BOTH("no-time", omits_time),
     "predict no time, which is quicker"},
    {"--device", "D", TAKES_DEVICE, BOTH("device", device_name),
     "where to run; the default is sim"},
    {"--stats", NULL, TAKES_STATS, BOTH("stats", wants_stats), "print the simulator's counts"},
    {"--unwritten", NULL, TAKES_PROGRAM, BOTH("unwritten", wants_unwritten),
     "report reads of device memory that nothing has written"},
    {"--time", NULL, TAKES_PROGRAM, BOTH("time", wants_time), "predict the time of each launch"},
    {"--time-only", NULL, TAKES_PROGRAM, BOTH("time-only", wants_time_only),
     "predict it, and do not run the launch"},
    {"--seed", "N", TAKES_SEED, SETTING("seed"), "the seed of the random sizes and values"},
    {"--quick", NULL, TAKES_QUICK, SETTING("quick"), "use smaller sizes"},
    {"--device", "D", TAKES_TIMING, BOTH("device", device_name),
     "where to time; the default is gpu"},
    {"--gpu", "NAME", TAKES_TIMING, BOTH("gpu", gpu),
     "predict for this GPU, in place of the target's"},
    {"--dependent-launch", NULL, TAKES_TIMING, BOTH("dependent-launch", wants_dependent_launch),
     "let each launch start before the last has ended"},
    {"--tune", NULL, TAKES_TIMING, BOTH("tune", wants_tuning), "search for the fastest flags"},
    {"--format", "F", TAKES_FORMAT, FIELD(format), "the form of the output; the default is text"},
    {"--kernel", "NAME", TAKES_SOURCE, SETTING("kernel"), "take this one of the file's kernels"},
    {"-D", "NAME=VALUE", TAKES_SOURCE, SETTING("define"), "set a constant, or fix a dimension"},
    {"--explain", NULL, TAKES_SOURCE, BOTH("explain", wants_remarks),
     "say what was chosen and rejected"},
    {"--mma", "FAMILY", TAKES_SOURCE, SETTING("mma"), "multiply with fma, wmma, mma or wgmma"},
    {"--copy", "METHOD", TAKES_SOURCE, SETTING("copy"), "load tiles with sync, async or tma"},
    {"--warps", "N", TAKES_SOURCE, SETTING("warps"), "the warps that compute a tile"},
    {"--stages", "N", TAKES_SOURCE, SETTING("stages"), "the stages of a ring of loads"},
    {"--cluster", "N", TAKES_SOURCE, SETTING("cluster"), "the blocks of a cluster"},
    {"--without", "S[,S]", TAKES_SOURCE, SETTING("without"),
     "turn schedules off: persistent, overlap, peel and so on"},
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
  enum { HELP_COLUMN = 22 };
  for (const Option *option = table; option < table + COUNT_OF(table); option++)
    if (is_taken(option, groups)) {
      int width = fprintf(stream, "  %s %s", option->name, option->value ? option->value : "");
      fprintf(stream, "%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}

static bool may_vary(const Option *option) {
  return option->group == TAKES_SOURCE && option->value && strcmp(option->name, "--kernel") != 0 &&
         strcmp(option->name, "--without") != 0;
}

static bool apply(Options *options, const Option *option, const char *value) {
  void *field = (char *)options + option->field;
  if (option->field && value)
    *(const char **)field = value;
  else if (option->field)
    *(bool *)field = true;
  return !option->setting || cli_set(options, option->setting, value);
}

// Reads the option at `*cursor`, and leaves the cursor on its last word.
static bool parse_option(Options *options, unsigned groups, char ***cursor) {
  const char *word = strcmp(**cursor, "-h") ? **cursor : "--help", *value = NULL;
  bool is_long = word[1] == '-';
  size_t length = is_long ? strcspn(word, "=") : 2;
  if (word[length])
    value = word + length + is_long;

  const char *names[COUNT_OF(table)];
  for (int i = 0; i < COUNT_OF(table); i++)
    names[i] = is_taken(&table[i], groups) ? table[i].name : NULL;
  const char *name = cli_format("%.*s", (int)length, word);
  if (!is_long && !strchr("oD", word[1]))
    name = word;
  int index = cli_choose("option", name, names, COUNT_OF(table));
  if (index < 0)
    return false;

  const Option *option = &table[index];
  if (!option->value)
    return value ? cli_error("%s takes no value", name) : apply(options, option, NULL);
  if (!value && (*cursor)[1])
    value = *++*cursor;
  if (!value || !*value)
    return cli_error("%s needs a value: %s %s", name, name, option->value);
  if (!(groups & TAKES_LISTS && may_vary(option)))
    return apply(options, option, value);
  return cli_set(options, "vary", cli_format("%s=%s", option->setting, value));
}

static const char *hint_for_stray(const char *word) {
  if (tilec_target_name(word) || strstr(word, "arch="))
    return "; put a list of targets in quotes";
  return strchr(word, '=') ? "; -D sets a constant" : "";
}

static bool parse_word(Options *options, unsigned groups, char *word) {
  if (groups & TAKES_SOURCE && !options->source)
    options->source = word;
  else if (groups & TAKES_BINDINGS)
    return cli_set(options, "bind", word);
  else if (groups & TAKES_WORDS)
    LIST_PUSH(options->arena, &options->words, word);
  else
    return cli_error("unexpected argument '%s'%s", word, hint_for_stray(word));
  return true;
}

bool options_parse(Options *options, unsigned groups, char **arguments) {
  bool has_options = true, is_well_formed = true;
  for (; *arguments; arguments++) {
    char *word = *arguments;
    if (has_options && !strcmp(word, "--"))
      has_options = false;
    else if (has_options && word[0] == '-' && word[1])
      is_well_formed &= parse_option(options, groups, &arguments);
    else // After a mistake, a word may be the value of an unknown option.
      is_well_formed = is_well_formed && parse_word(options, groups, word);
  }
  if (!is_well_formed)
    return false;
  const tilec_options *settings = options->settings;
  options->bindings = settings->bindings;
  options->request = settings->request;
  options->lists = settings->lists;
  options->target_names = settings->target_names;
  options->device = settings->device;
  options->names_device = settings->names_device;
  options->seed = settings->seed;
  options->wants_quick = settings->wants_quick;
  if (groups & TAKES_SOURCE && !options->source && !options->wants_help)
    return cli_error("no source: give a .tile file, - for standard input, or a built-in's name");
  return true;
}

const char *options_binding(const Options *options, const char *name) {
  for (int i = 0; i < options->bindings.count; i++)
    if (!strcmp(options->bindings.items[i].name, name))
      return options->bindings.items[i].value;
  return NULL;
}
