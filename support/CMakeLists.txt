include(embed.cmake)

add_library(tilec_support STATIC
  arena.c climb.c diagnostics.c element.c linear.c number.c scalar.c source.c text.c
)
target_link_libraries(tilec_support PUBLIC m)
