// Units are from the CUDA Programming Guide's "Compute Capabilities" and its table of throughputs,
// in the editions that cover each; before 3.5, partly from second-hand copies of them. First
// releases are from the PTX manual's release history, and last ones from NVIDIA's "CUDA Toolkit,
// Driver, and Architecture Matrix".
#include "isa/targets/architecture.h"

// clang-format off
static const Architecture architectures[] = {
    //    f64  SFU  sched-  tensor      CUDA      last
    //              ulers   cores gen.  from  to  driver
    { 10,  0,   2,  1,      0, 0,    10,  60, 340, ""},
    { 11,  0,   2,  1,      0, 0,    10,  65, 340, ""},
    { 12,  0,   2,  1,      0, 0,    20,  65, 340, ""},
    { 13,  1,   2,  1,      0, 0,    20,  65, 340, ""},
    { 20, 16,   4,  2,      0, 0,    30,  80, 390, ""},
    { 21,  4,   8,  2,      0, 0,    32,  80, 390, ""},
    { 30,  8,  32,  4,      0, 0,    42, 102, 470, ""},
    { 32,  8,  32,  4,      0, 0,    60, 102, 470, ""},
    { 35, 64,  32,  4,      0, 0,    50, 118, 470, ""},
    { 37, 64,  32,  4,      0, 0,    65, 118, 470, ""},
    { 50,  4,  32,  4,      0, 0,    60, 129, 580, ""},
    { 52,  4,  32,  4,      0, 0,    65, 129, 580, ""},
    { 53,  4,  32,  4,      0, 0,    70, 129, 580, ""},
    { 60, 32,  16,  2,      0, 0,    80, 129, 580, ""},
    { 61,  4,  32,  4,      0, 0,    80, 129, 580, ""},
    { 62,  4,  32,  4,      0, 0,    80, 129, 580, ""},
    { 70, 32,  16,  4,      8, 1,    90, 129, 580, "f16"},
    { 72, 32,  16,  4,      8, 1,    91, 129, 580, "f16 i8"},
    { 75,  2,  16,  4,      8, 2,   100,   0,   0, "f16 i8 i4 b1"},
    { 80, 32,  16,  4,      4, 3,   110,   0,   0, "f16 bf16 tf32 f64 i8 i4 b1"},
    { 86,  2,  16,  4,      4, 3,   111,   0,   0, "f16 bf16 tf32 i8 i4 b1"},
    { 87,  2,  16,  4,      4, 3,   114,   0,   0, "f16 bf16 tf32 i8 i4 b1"},
    { 88,  2,  16,  4,      4, 3,   130,   0,   0, "f16 bf16 tf32 i8 i4 b1"},
    { 89,  2,  16,  4,      4, 4,   118,   0,   0, "f16 bf16 tf32 fp8 i8 i4 b1"},
    { 90, 64,  16,  4,      4, 4,   118,   0,   0, "f16 bf16 tf32 f64 fp8 i8 b1"},
    {100, 64,  16,  4,      4, 5,   128,   0,   0, "f16 bf16 tf32 f64 fp8 fp6 fp4 i8"},
    {103,  2,  16,  4,      4, 5,   129,   0,   0, "f16 bf16 tf32 fp8 fp6 fp4 i8"},
    {107, 64,  16,  4,      4, 5,   134,   0,   0, "f16 bf16 tf32 f64 fp8 fp6 fp4 i8"},
    {110,  2,  16,  4,      4, 5,   130,   0,   0, "f16 bf16 tf32 fp8 fp6 fp4 i8"},
    {120,  2,  16,  4,      4, 5,   128,   0,   0, "f16 bf16 tf32 fp8 fp6 fp4 i8"},
    {121,  2,  16,  4,      4, 5,   129,   0,   0, "f16 bf16 tf32 fp8 fp6 fp4 i8"},
};

// PTX 1.5 came with a driver alone.
static const Release releases[] = {
    {10,  10,   0}, {11,  11,   0}, {12,  20,   0}, {13,  21,   0}, {14,  22,   0}, {15,  0, 190},
    {20,  30, 195}, {21,  31, 256}, {22,  32, 260}, {23,  40, 270}, {30,  41, 285}, {30,  42, 295},
    {31,  50, 302}, {32,  55, 319}, {40,  60, 331}, {41,  65, 340}, {42,  70, 346}, {43,  75, 352},
    {50,  80, 361}, {60,  90, 384}, {61,  91, 387}, {62,  92, 396}, {63, 100, 400}, {64, 101, 418},
    {65, 102, 440}, {70, 110, 445}, {71, 111, 455}, {72, 112, 460}, {73, 113, 465}, {74, 114, 470},
    {75, 115, 495}, {76, 116, 510}, {77, 117, 515}, {78, 118, 520}, {80, 120, 525}, {81, 121, 530},
    {82, 122, 535}, {83, 123, 545}, {84, 124, 550}, {85, 125, 555}, {86, 127, 565}, {87, 128, 570},
    {88, 129, 575}, {90, 130, 580}, {91, 131, 590}, {92, 132, 595}, {93, 133, 610}, {94, 134, 615},
    {95, 135, 620},
};
// clang-format on

Architecture architecture_of(const Target *target) {
  const Architecture *row = architectures;
  while (row + 1 < architectures + COUNT_OF(architectures) && row->number < target_number(target))
    row++;
  Architecture architecture = *row;
  if (target->lacks_tensor_cores) {
    architecture.tensor_cores = architecture.tensor_generation = 0;
    architecture.tensor_types = "";
  }
  return architecture;
}

const Release *release_first_with(int ptx_version, const Target *target) {
  int first_cuda = target ? architecture_of(target).first_cuda : 1;
  for (int i = 0; i < COUNT_OF(releases); i++)
    if (releases[i].ptx_version >= ptx_version && releases[i].cuda >= first_cuda)
      return &releases[i];
  return NULL;
}

int release_last_version(const Target *gpu) {
  int last_driver = architecture_of(gpu).last_driver, version = 0;
  for (int i = 0; i < COUNT_OF(releases); i++)
    if (!last_driver || releases[i].driver <= last_driver)
      version = releases[i].ptx_version;
  return version;
}

bool target_is_ptx_version(int version) {
  for (int i = 0; i < COUNT_OF(releases); i++)
    if (releases[i].ptx_version == version)
      return true;
  return false;
}

const char *version_text(Arena *arena, int version) {
  return arena_format(arena, "%d.%d", version / 10, version % 10);
}

const char *release_text(Arena *arena, const Release *release) {
  const char *cuda = version_text(arena, release->cuda);
  return release->driver ? arena_format(arena, "CUDA %s (driver r%d)", cuda, release->driver)
                         : arena_format(arena, "CUDA %s", cuda);
}
