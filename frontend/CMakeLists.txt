add_library(tilec_frontend STATIC
  builtin.c
  checker.c
  constant.c
  expression.c
  kernel.c
  launch.c
  lexer.c
  parse.c
  parse_expression.c
  parser.c
  report.c
  size.c
  slice.c
  statement.c
  typing.c
)
target_link_libraries(tilec_frontend PUBLIC tilec_ir)
tilec_embed(tilec_frontend frontend_builtins
  kernels/matmul.tile kernels/attention.tile kernels/linear.tile kernels/split_k_matmul.tile
  kernels/sparse_matmul.tile kernels/decode.tile kernels/attention_backward.tile
)
