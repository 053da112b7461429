# An archive where one can go into a shared library, so that machines without libffi can run both.
find_library(TILEC_FFI_LIBRARY NAMES libffi_pic.a ffi REQUIRED)
find_path(TILEC_FFI_INCLUDE ffi.h PATH_SUFFIXES ffi REQUIRED)

# A folder calls only those that are listed after it.
add_library(tilec_lib STATIC)
add_subdirectory(report)  # Comparisons, and their tables and pages.
add_subdirectory(time)    # Measured and predicted times.
add_subdirectory(verify)  # Cases, and their judgement against the reference evaluator.
add_subdirectory(run)     # One launch from host memory, on a GPU or the simulator.
add_subdirectory(compile) # From a source to a program, its kernels and its files.
add_subdirectory(inspect) # What is known of PTX and of targets.
add_subdirectory(call)    # What every call has: options, a task, and a result.
tilec_embed(tilec_lib page_files report/page/page.html report/page/script.js
            report/page/drawings.js report/page/times.js report/page/style.css)
target_compile_definitions(tilec_lib PRIVATE TILEC_VERSION="${PROJECT_VERSION}")
target_include_directories(tilec_lib SYSTEM PRIVATE ${TILEC_FFI_INCLUDE})
target_link_libraries(tilec_lib PUBLIC tilec_frontend tilec_backends tilec_host tilec_report
                      ${TILEC_FFI_LIBRARY})

# It hides its LLVM, so that another can live in the same process.
add_library(tilec_shared SHARED $<TARGET_OBJECTS:tilec_lib> stdin.c)
target_link_libraries(tilec_shared PRIVATE tilec_lib)
target_link_options(tilec_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete
  LINKER:--wrap=stdin)
set_target_properties(tilec_shared PROPERTIES
  OUTPUT_NAME tilec
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
)
