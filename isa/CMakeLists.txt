# From the top down: a folder calls only those that come after it.
add_library(tilec_isa STATIC
  # Whether PTX is legal for a target.
  check/check.c
  check/declarations.c
  check/emulation.c
  check/operands.c
  check/resources.c
  check/rule.c
  check/rule_index.c

  # PTX as text: reading it, and handing it to ptxas.
  ptx/assembler.c
  ptx/digest.c
  ptx/directives.c
  ptx/expression.c
  ptx/lexer.c
  ptx/names.c
  ptx/parser.c
  ptx/reader.c
  ptx/variables.c

  # The instructions that the compiler writes.
  instructions/instruction.c
  instructions/matrix.c
  instructions/matrix_rows.c
  instructions/objection.c

  # Targets, chips and GPUs.
  targets/gpus.c
  targets/hardware.c
  targets/occupancy.c
  targets/releases.c
  targets/spelling.c
  targets/target.c
  targets/target_list.c
  targets/target_native.c
)
target_link_libraries(tilec_isa PUBLIC tilec_support ${CMAKE_DL_LIBS})
