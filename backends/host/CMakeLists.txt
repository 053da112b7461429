# The archive where there is one, so that the program runs on machines without the library.
find_library(TILEC_JANSSON_LIBRARY NAMES libjansson.a jansson REQUIRED)

find_package(Threads REQUIRED)

set(launcher_sources launcher/context.c launcher/check.c launcher/estimate.c launcher/remember.c
                     launcher/choose.c launcher/load.c launcher/run.c)
add_library(tilec_host STATIC
  c_header.c c_names.c c_source.c c_tables.c conditions.c fallback.c json.c tables.c
  ${launcher_sources})
target_link_libraries(tilec_host
  PUBLIC tilec_ir tilec_isa ${TILEC_JANSSON_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
# In the order in which a generated launcher holds them.
tilec_embed(tilec_host launcher_texts
  launcher/interface.h
  ../../support/number.h ../../support/number.c ../../support/scalar.h ../../support/scalar.c
  launcher/plan.h launcher/driver.h launcher/launcher.h ${launcher_sources})
tilec_embed(tilec_host c_reserved_names c_keywords.txt c_library.txt)
