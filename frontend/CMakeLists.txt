add_library(tilec_frontend STATIC
  alike.c
  bitcast.c
  builtin.c
  call.c
  checker.c
  clamps.c
  constant.c
  debug.c
  expression.c
  file_constants.c
  habits.c
  import.c
  kernel.c
  launch.c
  lexer.c
  packed_writes.c
  parse.c
  parse_expression.c
  parse_statement.c
  parser.c
  program.c
  report.c
  scaled_dot.c
  scans.c
  shapes.c
  size.c
  slice.c
  statement.c
  typing.c
  unknown.c
)
target_link_libraries(tilec_frontend PUBLIC tilec_ir)
tilec_embed(tilec_frontend frontend_builtins
  kernels/matmul.tile kernels/attention.tile kernels/linear.tile kernels/split_k_matmul.tile
  kernels/sparse_matmul.tile kernels/decode.tile kernels/attention_backward.tile
  kernels/decode_parts.tile kernels/merge_parts.tile
)
tilec_embed(tilec_frontend frontend_standard_files BY_PATH
  std/activations.tile std/pages.tile std/random.tile std/softmax.tile
)
