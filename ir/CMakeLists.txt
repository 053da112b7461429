add_library(tilec_ir STATIC
  bearing.c
  bounds.c
  buffer.c
  build.c
  build_tiles.c
  carried.c
  conditions.c
  dead.c
  evaluate.c
  facts.c
  fuse.c
  ir.c
  layout.c
  loops.c
  lowered.c
  pad.c
  print.c
  print_declarations.c
  ranges.c
  ring_counts.c
  simplify.c
  slope.c
  verify.c
  verify_op.c
  verify_rings.c
)
target_link_libraries(tilec_ir PUBLIC tilec_support)
