// The matrix instructions. The fragments are those of the PTX manual's sections "Matrix Fragments
// for mma" and "Register Fragments" (wgmma); the manual shows those of sparse indices only in
// figures, so they are from CUTLASS's mma_traits_sm90_gmma_sparse.hpp. Of rows that are about as
// fast, selection takes the first, so those that need fewer instructions and loads come first.
#include "isa/instructions/matrix.h"

const char *const matrix_family_names[MATRIX_FAMILY_COUNT] = {
    [MATRIX_ANY] = "any", [MATRIX_FMA] = "fma",     [MATRIX_WMMA] = "wmma",
    [MATRIX_MMA] = "mma", [MATRIX_WGMMA] = "wgmma",
};

// As in the manual, a and b stand for the left and right factors, and c for the accumulator.
// clang-format off
#define R(row) ROW(row)
#define C(column) COLUMN(column)

// Four lanes share a row of a or c, and a column of b. Each holds a run of `n` neighbours there.
#define LANES(n) C(n), C(2 * (n)), R(1), R(2), R(4)
#define B_LANES(n) R(n), R(2 * (n)), C(1), C(2), C(4)
#define WARPGROUP R(16), R(32)

// Fragments by the width of their elements. These are the ones whose k spans 32 bytes.
#define A8 LINEAR_MAP(C(1), C(2), R(8), C(16))
#define A16 LINEAR_MAP(C(1), R(8), C(8))
#define A32 LINEAR_MAP(R(8), C(4))
#define B8 LINEAR_MAP(R(1), R(2), R(16))
#define B16 LINEAR_MAP(R(1), R(8))
#define B32 LINEAR_MAP(R(4))
#define SPARSE_B8 LINEAR_MAP(R(1), R(2), R(16), R(32))
#define SPARSE_B16 LINEAR_MAP(R(1), R(8), R(16))
#define INDEX_LANES8 R(8), C(2), R(1), R(2), R(4)
#define INDEX_LANES16 C(1), 0, R(1), R(2), R(4)
#define INDICES8 LINEAR_MAP(C(1))
#define INDICES16 LINEAR_MAP(R(8))

#define HEAD(spelling, feature, version, kind, runs_on, rows, columns, depth)                      \
  .base = {spelling, FEATURE_##feature, version}, .family = MATRIX_##kind, .unit = ON_##runs_on,   \
  .m = (rows), .n = (columns), .k = (depth)
#define TYPES(a, b, c)                                                                             \
  .left.element = ELEMENT_##a, .right.element = ELEMENT_##b, .accumulator.element = ELEMENT_##c
#define STORAGES(a, b, c) .left.storages = (a), .right.storages = (b), .accumulator.storages = (c)
#define ALL_IN_REGISTERS STORAGES(IN_REGISTERS, IN_REGISTERS, IN_REGISTERS)
#define IMPRECISE .is_imprecise = true

// The indices of a sparse a, in words of 16 bits.
#define SPARSE(...)                                                                                \
  .indices = {.element = ELEMENT_I16, .storages = IN_REGISTERS, .fragment = {__VA_ARGS__}}

#define FMA(spelling, feature, version, lanes, a, b, c, columns, depth)                            \
  HEAD(spelling, feature, version, FMA, lanes##_LANES, 1, columns, depth),                         \
  TYPES(a, b, c), ALL_IN_REGISTERS, .widest_n = (columns)

#define WARP(spelling, feature, version, a, b, c, rows, columns, depth)                            \
  HEAD(spelling, feature, version, MMA, TENSOR_CORES_BY_WARP, rows, columns, depth),               \
  TYPES(a, b, c), ALL_IN_REGISTERS, .widest_n = (columns), .pads = true

#define SYNC(shape, types) "mma.sync.aligned." shape ".row.col." types
#define C8 .accumulator.fragment = {LINEAR_MAP(LANES(2)), LINEAR_MAP(C(1))}
#define C16 .accumulator.fragment = {LINEAR_MAP(LANES(2)), LINEAR_MAP(C(1), R(8))}

#define MMA(shape, types, feature, version, a, b, c, bits)                                         \
  WARP(SYNC(shape, types), feature, version, a, b, c, 16, 8, 256 / (bits)), C16,                   \
  .left.fragment = {LINEAR_MAP(LANES(32 / (bits))), A##bits},                                      \
  .right.fragment = {LINEAR_MAP(B_LANES(32 / (bits))), B##bits}

#define TURING_HALF(types, c)                                                                      \
  WARP(SYNC("m16n8k8", types), MMA_M16N8K8, 65, F16, F16, c, 16, 8, 8), C16,                       \
  .left.fragment = {LINEAR_MAP(LANES(2)), LINEAR_MAP(C(1), R(8))},                                 \
  .right.fragment = {LINEAR_MAP(B_LANES(2)), LINEAR_MAP(R(1))}

#define TURING_BYTES(shape, types, feature, a, b)                                                  \
  WARP(SYNC(shape, types), feature, 65, a, b, I32, 8, 8, 16), C8,                                  \
  .left.fragment = {LINEAR_MAP(LANES(4)), LINEAR_MAP(C(1), C(2))},                                 \
  .right.fragment = {LINEAR_MAP(B_LANES(4)), LINEAR_MAP(R(1), R(2))}

// A warp runs four separate 8 x 8 products, which lane bits 2 and 3 place side by side.
#define VOLTA(layout, c, type)                                                                     \
  WARP("mma.sync.aligned.m8n8k4.row." layout "." type ".f16.f16." type, MMA_M8N8K4, 64,            \
       F16, F16, c, 16, 16, 4),                                                                    \
  .left.fragment = {LINEAR_MAP(R(1), R(2), R(8), 0, R(4)), LINEAR_MAP(C(1), C(2))}
#define VOLTA_COL .right.suited_major = K_MAJOR,                                                   \
  .right.fragment = {LINEAR_MAP(C(1), C(2), 0, C(8), C(4)), LINEAR_MAP(R(1), R(2))}
#define VOLTA_ROW .right.suited_major = RESULT_MAJOR,                                              \
  .right.fragment = {LINEAR_MAP(R(1), R(2), 0, C(8), C(4)), LINEAR_MAP(C(1), C(2))}
#define VOLTA_F16                                                                                  \
  .accumulator.fragment = {LINEAR_MAP(R(1), R(2), R(8), C(8), R(4)), LINEAR_MAP(C(1), C(2), C(4))}
#define VOLTA_F32                                                                                  \
  .accumulator.fragment = {LINEAR_MAP(R(1), C(2), R(8), C(8), R(4)), LINEAR_MAP(C(1), R(2), C(4))}

#define SPARSE_MMA(kind, shape, types, feature, version, a, b, c, bits)                            \
  WARP("mma." kind ".sync.aligned." shape ".row.col." types, feature, version, a, b, c,            \
       16, 8, 512 / (bits)), C16,                                                                  \
  .left.fragment = {LINEAR_MAP(LANES(32 / (bits))), A##bits},                                      \
  .right.fragment = {LINEAR_MAP(B_LANES(32 / (bits))), SPARSE_B##bits},                            \
  SPARSE(LINEAR_MAP(INDEX_LANES##bits), INDICES##bits)

// The older spelling needs the older driver, but later targets emulate it.
#define SPARSE_MMAS(shape, types, a, b, c, bits)                                                   \
  {SPARSE_MMA("sp", shape, types, MMA_SPARSE_UNORDERED, 71, a, b, c, bits)},                       \
  {SPARSE_MMA("sp::ordered_metadata", shape, types, MMA_SPARSE, 85, a, b, c, bits)}
#define SPARSE_FP8(types, a, b)                                                                    \
  {SPARSE_MMA("sp::ordered_metadata", "m16n8k64", types, MMA_FP8, 85, a, b, F32, 8), IMPRECISE}

// Legal from n = 8, but so narrow a b has no swizzled layout, and mma.sync serves it as well.
// Only 16-bit factors can be read transposed.
#define WGMMA_MAJOR(bits) ((bits) == 16 ? ANY_MAJOR : K_MAJOR)
#define WARPGROUP_ROW(spelling, version, a, b, c, bits, depth)                                     \
  HEAD(spelling, WGMMA, version, WGMMA, TENSOR_CORES_BY_WARPGROUP, 64, 16, depth),                 \
  TYPES(a, b, c), STORAGES(IN_REGISTERS | IN_SHARED, IN_SHARED, IN_REGISTERS),                     \
  .widest_n = 256, .is_async = true,                                                               \
  .left.major = WGMMA_MAJOR(bits), .right.major = WGMMA_MAJOR(bits),                               \
  .left.fragment = {LINEAR_MAP(LANES(32 / (bits)), WARPGROUP), A##bits},                           \
  .accumulator.fragment = {LINEAR_MAP(LANES(2), WARPGROUP), A16}
#define WGMMA(rest, a, b, c, bits)                                                                 \
  WARPGROUP_ROW("wgmma.mma_async.sync.aligned.m64n#" rest, 80, a, b, c, bits, 256 / (bits))
#define SPARSE_WGMMA(rest, a, b, c, bits)                                                          \
  WARPGROUP_ROW("wgmma.mma_async.sp.sync.aligned.m64n#" rest, 82, a, b, c, bits, 512 / (bits)),    \
  SPARSE(LINEAR_MAP(INDEX_LANES##bits, WARPGROUP), INDICES##bits)

// Which element is where is not published. These fragments only stand in for the true ones, with
// as many registers.
#define WMMA(types, feature, version, a, b, c, ...)                                                \
  HEAD("wmma.mma.sync.aligned.*.m16n16k16." types, feature, version, WMMA,                         \
       TENSOR_CORES_BY_WARP, 16, 16, 16),                                                          \
  TYPES(a, b, c), STORAGES(IN_SHARED, IN_SHARED, IN_OPAQUE), .widest_n = 16,                       \
  .left.fragment = {LINEAR_MAP(LANES(2)), LINEAR_MAP(C(1), R(8), __VA_ARGS__)},                    \
  .right.fragment = {LINEAR_MAP(B_LANES(2)), LINEAR_MAP(R(1), R(8), __VA_ARGS__)},                 \
  .accumulator.fragment = {LINEAR_MAP(LANES(2)), A16}

const MatrixInstruction matrix_instructions[] = {
    {SPARSE_WGMMA("k32.f16.f16.f16",   F16,  F16,  F16, 16)},
    {SPARSE_WGMMA("k32.f32.f16.f16",   F16,  F16,  F32, 16)},
    {SPARSE_WGMMA("k32.f32.bf16.bf16", BF16, BF16, F32, 16)},
    {SPARSE_WGMMA("k64.s32.s8.s8",     I8,   I8,   I32, 8)},
    {SPARSE_WGMMA("k64.s32.u8.u8",     U8,   U8,   I32, 8)},
    {SPARSE_WGMMA("k64.f32.e4m3.e4m3", E4M3, E4M3, F32, 8), IMPRECISE},
    {SPARSE_WGMMA("k64.f32.e5m2.e5m2", E5M2, E5M2, F32, 8), IMPRECISE},

    {WGMMA("k32.f16.e4m3.e4m3",       E4M3, E4M3, F16, 8)},
    {WGMMA("k32.f16.e5m2.e5m2",       E5M2, E5M2, F16, 8)},
    {WGMMA("k32.f32.e4m3.e4m3",       E4M3, E4M3, F32, 8), IMPRECISE},
    {WGMMA("k32.f32.e5m2.e5m2",       E5M2, E5M2, F32, 8), IMPRECISE},
    {WGMMA("k16.f16.f16.f16",         F16,  F16,  F16, 16)},
    {WGMMA("k16.f32.f16.f16",         F16,  F16,  F32, 16)},
    {WGMMA("k16.f32.bf16.bf16",       BF16, BF16, F32, 16)},
    {WGMMA("k8.f32.tf32.tf32",        TF32, TF32, F32, 32)},
    {WGMMA("k32.s32.s8.s8",           I8,   I8,   I32, 8)},
    {WGMMA("k32.s32.u8.u8",           U8,   U8,   I32, 8)},
    {WGMMA("k256.s32.b1.b1.and.popc", B1,   B1,   I32, 8)},

    SPARSE_FP8("f32.e4m3.e4m3.f32", E4M3, E4M3),
    SPARSE_FP8("f32.e5m2.e5m2.f32", E5M2, E5M2),
    SPARSE_MMAS("m16n8k32", "f16.f16.f16.f16",   F16,  F16,  F16, 16),
    SPARSE_MMAS("m16n8k32", "f32.f16.f16.f32",   F16,  F16,  F32, 16),
    SPARSE_MMAS("m16n8k32", "f32.bf16.bf16.f32", BF16, BF16, F32, 16),
    SPARSE_MMAS("m16n8k64", "s32.s8.s8.s32",     I8,   I8,   I32, 8),
    SPARSE_MMAS("m16n8k64", "s32.u8.u8.s32",     U8,   U8,   I32, 8),

    {MMA("m16n8k32",  "f16.e4m3.e4m3.f16", MMA_FP8,      87, E4M3, E4M3, F16, 8)},
    {MMA("m16n8k32",  "f16.e5m2.e5m2.f16", MMA_FP8,      87, E5M2, E5M2, F16, 8)},
    {MMA("m16n8k32",  "f32.e4m3.e4m3.f32", MMA_FP8,      84, E4M3, E4M3, F32, 8), IMPRECISE},
    {MMA("m16n8k32",  "f32.e5m2.e5m2.f32", MMA_FP8,      84, E5M2, E5M2, F32, 8), IMPRECISE},
    {MMA("m16n8k16",  "f16.f16.f16.f16",   MMA_M16N8K16, 70, F16,  F16,  F16, 16)},
    {MMA("m16n8k16",  "f32.f16.f16.f32",   MMA_M16N8K16, 70, F16,  F16,  F32, 16)},
    {MMA("m16n8k16",  "f32.bf16.bf16.f32", MMA_M16N8K16, 70, BF16, BF16, F32, 16)},
    {MMA("m16n8k8",   "f32.tf32.tf32.f32", MMA_TF32,     70, TF32, TF32, F32, 32)},
    {MMA("m16n8k8",   "f64.f64.f64.f64",   MMA_F64_M16,  78, F64,  F64,  F64, 32)},
    {MMA("m16n8k32",  "s32.s8.s8.s32",     MMA_M16N8K16, 70, I8,   I8,   I32, 8)},
    {MMA("m16n8k32",  "s32.u8.u8.s32",     MMA_M16N8K16, 70, U8,   U8,   I32, 8)},
    {MMA("m16n8k64",  "s32.s4.s4.s32",     MMA_INT4_M16, 70, I4,   I4,   I32, 8)},
    {MMA("m16n8k64",  "s32.u4.u4.s32",     MMA_INT4_M16, 70, U4,   U4,   I32, 8)},
    {MMA("m16n8k256", "s32.b1.b1.s32.and.popc", MMA_B1_AND, 71, B1, B1, I32, 8)},
    {WARP(SYNC("m8n8k4", "f64.f64.f64.f64"), MMA_F64, 70, F64, F64, F64, 8, 8, 4),
     .left.fragment.threads = LINEAR_MAP(LANES(1)),
     .right.fragment.threads = LINEAR_MAP(B_LANES(1)), C8},

    {TURING_HALF("f16.f16.f16.f16", F16)},
    {TURING_HALF("f32.f16.f16.f32", F32)},
    {TURING_BYTES("m8n8k16", "s32.s8.s8.s32", MMA_INT8, I8, I8)},
    {TURING_BYTES("m8n8k16", "s32.u8.u8.s32", MMA_INT8, U8, U8)},
    {TURING_BYTES("m8n8k32", "s32.s4.s4.s32", MMA_INT4, I4, I4)},
    {TURING_BYTES("m8n8k32", "s32.u4.u4.s32", MMA_INT4, U4, U4)},

    {VOLTA("col", F16, "f16"), VOLTA_COL, VOLTA_F16},
    {VOLTA("row", F16, "f16"), VOLTA_ROW, VOLTA_F16},
    {VOLTA("col", F32, "f32"), VOLTA_COL, VOLTA_F32},
    {VOLTA("row", F32, "f32"), VOLTA_ROW, VOLTA_F32},

    {WMMA("f32.bf16.bf16.f32", MMA_M16N8K16, 70, BF16, BF16, F32, C(8))},
    {WMMA("s32.s8.s8.s32",     WMMA_INT8,    63, I8,   I8,   I32, C(8))},
    {WMMA("s32.u8.u8.s32",     WMMA_INT8,    63, U8,   U8,   I32, C(8))},
    {WMMA("f32.f32",           WMMA_F16,     63, F16,  F16,  F32, C(8), 0)},

    {FMA("fma.rn.f16x2", FAST_F16,    42, F16,     F16, F16, F16, 2, 1),
     .right.fragment.registers = LINEAR_MAP(C(1)),
     .accumulator.fragment.registers = LINEAR_MAP(C(1))},
    {FMA("dp4a.s32.s32", DP4A,        50, INTEGER, I8,  I8,  I32, 1, 4),
     .left.fragment.registers = LINEAR_MAP(C(1), C(2)),
     .right.fragment.registers = LINEAR_MAP(R(1), R(2))},
    {FMA("dp4a.u32.u32", DP4A,        50, INTEGER, U8,  U8,  I32, 1, 4),
     .left.fragment.registers = LINEAR_MAP(C(1), C(2)),
     .right.fragment.registers = LINEAR_MAP(R(1), R(2))},
    {FMA("fma.rn.f32",   FUSED_FMA,   20, F32,     F32, F32, F32, 1, 1)},
    {FMA("mad.f32",      UNFUSED_MAD, 10, F32,     F32, F32, F32, 1, 1)},
    {FMA("fma.rn.f64",   F64,         14, F64,     F64, F64, F64, 1, 1)},
    {FMA("mad.lo.s32",   BASE,        10, INTEGER, I32, I32, I32, 1, 1)},
};
// clang-format on

const int matrix_instruction_count = COUNT_OF(matrix_instructions);
