# An archive where one can go into a shared library, so that machines without libffi can run both.
find_library(TILEC_FFI_LIBRARY NAMES libffi_pic.a ffi REQUIRED)
find_path(TILEC_FFI_INCLUDE ffi.h PATH_SUFFIXES ffi REQUIRED)

add_library(tilec_lib STATIC
  chosen.c compile.c cubin.c emit.c explain.c heading.c words.c inspect/check.c inspect/targets.c
  inspect/targets_json.c inspect/targets_text.c json.c
  fallbacks.c kernel.c module.c options.c program.c request.c simulator.c
  document.c file.c task.c thread.c
)
tilec_embed(tilec_lib page_files report/page/page.html report/page/script.js
            report/page/drawings.js report/page/times.js report/page/style.css)
target_compile_definitions(tilec_lib PRIVATE TILEC_VERSION="${PROJECT_VERSION}")
target_include_directories(tilec_lib SYSTEM PRIVATE ${TILEC_FFI_INCLUDE})
target_link_libraries(tilec_lib PUBLIC tilec_frontend tilec_backends tilec_host tilec_report
                      ${TILEC_FFI_LIBRARY})

# It hides its LLVM, so that another can live in the same process.
add_library(tilec_shared SHARED $<TARGET_OBJECTS:tilec_lib>)
target_link_libraries(tilec_shared PRIVATE tilec_lib)
target_link_options(tilec_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_target_properties(tilec_shared PROPERTIES
  OUTPUT_NAME tilec
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
)
