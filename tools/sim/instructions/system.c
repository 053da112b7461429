// The system calls vprintf and __assertfail, as the PTX Writer's Guide to Interoperability defines
// them. The formats are those of the CUDA Programming Guide's "Formatted Output".
#include "tools/sim/instructions/decoder.h"
#include "tools/sim/instructions/instructions.h"
#include "tools/sim/machine/hazard.h"
#include "tools/sim/machine/transfer.h"

#include <inttypes.h>

enum { MOST_PARAMETERS = 5, MOST_PRINTED_ARGUMENTS = 32, MOST_DIGITS = 4 };

// Where the call's .param variables lie in local memory.
typedef struct CallSite {
  uint64_t parameters[MOST_PARAMETERS], result;
  bool has_result;
} CallSite;

// One thread in a call.
typedef struct Caller {
  Warp *warp;
  unsigned lane;
} Caller;

static uint64_t read_number(Caller caller, Space space, uint64_t address, int bytes) {
  Warp *warp = caller.warp;
  Place place = place_find(warp, caller.lane, space, address, (uint64_t)bytes, (uint64_t)bytes);
  if (place.space == SPACE_LOCAL && memchr(warp->local_is_defined + place.offset, 0, (size_t)bytes))
    hazard_error(HAZARD_UNINITIALISED, event_now(warp, LANE_BIT(caller.lane)), NULL,
                 "the call reads local address 0x%" PRIx64 ", which holds no value", place.address);
  uint64_t number = 0;
  memcpy(&number, place.bytes, (size_t)bytes);
  return number;
}

static uint64_t read_parameter(Caller caller, int index, int bytes) {
  const CallSite *site = caller.warp->instruction->detail;
  return read_number(caller, SPACE_LOCAL, site->parameters[index], bytes);
}

static const char *read_string(Caller caller, uint64_t address) {
  Text text = {.arena = caller.warp->cluster->arena};
  for (char byte; (byte = (char)read_number(caller, SPACE_GENERIC, address, 1)); address++)
    text_append_bytes(&text, &byte, 1);
  return text_string(&text);
}

// Each argument is aligned to its size.
static uint64_t take_argument(Caller caller, uint64_t *list, int bytes) {
  uint64_t address = (*list + (uint64_t)bytes - 1) & -(uint64_t)bytes;
  *list = address + (uint64_t)bytes;
  return read_number(caller, SPACE_GENERIC, address, bytes);
}

static const char *skip_digits(const char *at) {
  size_t count = strspn(at, "0123456789");
  return at + (count < MOST_DIGITS ? count : MOST_DIGITS);
}

static void print_real(Text *out, const char *format, double real) {
  locale_t outer = text_enter_c_locale();
  text_format(out, format, real);
  text_leave_c_locale(outer);
}

// Prints by the conversion %[flags][width][.precision][size]type at `start`, and returns its end.
static const char *convert(Caller caller, Text *out, const char *start, uint64_t *list) {
  const char *size = skip_digits(start + 1 + strspn(start + 1, "# 0+-"));
  size = *size == '.' ? skip_digits(size + 1) : size;
  const char *type = size + strspn(size, "hl");
  if (!*type || !strchr("cdiouxXpeEfgGaAs", *type))
    hazard_error(HAZARD_OPERAND, event_now(caller.warp, LANE_BIT(caller.lane)), NULL,
                 "vprintf has no conversion '%.*s'", (int)(type - start) + 1, start);
  bool is_integer = strchr("diouxX", *type), is_long = is_integer && *size == 'l';
  const char *length = "";
  if (is_long)
    length = "ll";
  else if (is_integer && *size == 'h')
    length = "h";
  char format[64];
  snprintf(format, sizeof format, "%.*s%s%c", (int)(size - start < 32 ? size - start : 32), start,
           length, *type);
  uint64_t bits = take_argument(caller, list, (is_integer && !is_long) || *type == 'c' ? 4 : 8);
  double real;
  memcpy(&real, &bits, sizeof real);
  if (*type == 's')
    text_format(out, format, bits ? read_string(caller, bits) : "(null)");
  else if (*type == 'p')
    text_format(out, "0x%" PRIx64, bits);
  else if (is_long)
    text_format(out, format, (long long)bits);
  else if (is_integer || *type == 'c')
    text_format(out, format, (int)bits);
  else
    print_real(out, format, real);
  return type + 1;
}

// Returns how many arguments it took, or -1 if there is no format.
static int print(Caller caller, Text *out) {
  uint64_t format = read_parameter(caller, 0, 8), list = read_parameter(caller, 1, 8);
  if (!format)
    return -1;
  int count = 0;
  for (const char *at = read_string(caller, format); *at;) {
    if (*at == '%' && at[1] != '%' && count < MOST_PRINTED_ARGUMENTS) {
      at = convert(caller, out, at, &list);
      count++;
    } else {
      text_append_bytes(out, at, 1);
      at += *at == '%' && at[1] == '%' ? 2 : 1;
    }
  }
  return count;
}

static void execute_vprintf(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  const CallSite *site = instruction->detail;
  Cluster *cluster = warp->cluster;
  cluster->printed.arena = cluster->arena;
  FOR_EACH_LANE (lane, lanes) {
    int32_t status = print((Caller){warp, lane}, &cluster->printed);
    if (!site->has_result)
      continue;
    Place place = place_find(warp, lane, SPACE_LOCAL, site->result, sizeof status, sizeof status);
    memcpy(place.bytes, &status, sizeof status);
    memset(warp->local_is_defined + place.offset, true, sizeof status);
  }
}

static void execute_assertfail(Warp *warp, const Instruction *instruction, LaneMask lanes) {
  enum { MESSAGE, FILE_NAME, LINE, FUNCTION, CHARACTER_SIZE };
  (void)instruction;
  Caller caller = {warp, (unsigned)first_lane(lanes)};
  if (read_parameter(caller, CHARACTER_SIZE, 8) != 1)
    hazard_error(HAZARD_OPERAND, event_now(warp, lanes), NULL,
                 "__assertfail takes only characters of 1 byte");
  const char *texts[FUNCTION + 1] = {0};
  for (int i = 0; i <= FUNCTION; i++) {
    uint64_t address = i == LINE ? 0 : read_parameter(caller, i, 8);
    texts[i] = address ? read_string(caller, address) : "";
  }
  hazard_error(HAZARD_ASSERTION, event_now(warp, lanes), NULL,
               "the kernel called __assertfail: %s:%u: %s: `%s`", texts[FILE_NAME],
               (unsigned)read_parameter(caller, LINE, 4), texts[FUNCTION], texts[MESSAGE]);
}

bool is_system_call(const Instruction *instruction) {
  return instruction->execute == execute_vprintf || instruction->execute == execute_assertfail;
}

// False unless it is a .param variable.
static bool find_variable(Decoder *decoder, const PtxOperand *operand, uint64_t *address) {
  if (!operand->variable || operand->variable->space != PTX_SPACE_PARAM)
    return false;
  const Home *home = variable_home(decoder, operand->variable);
  *address = home->address;
  return home->space == SPACE_LOCAL;
}

bool decode_system_call(Decoder *decoder, const char *name, const PtxOperand *results,
                        const PtxOperand *arguments) {
  bool prints = !strcmp(name, "vprintf");
  int count = prints ? 2 : MOST_PARAMETERS;
  if ((!prints && strcmp(name, "__assertfail") != 0) || !arguments ||
      arguments->items.count != count)
    return false;
  CallSite *site = ARENA_NEW(decoder->arena, CallSite);
  for (int i = 0; i < count; i++)
    if (!find_variable(decoder, &arguments->items.items[i], &site->parameters[i]))
      return false;
  site->has_result =
      results && results->items.count && results->items.items[0].variable; // Not `_`.
  if (site->has_result && !find_variable(decoder, &results->items.items[0], &site->result))
    return false;
  decoder->instruction->execute = prints ? execute_vprintf : execute_assertfail;
  decoder->instruction->detail = site;
  return true;
}
