cmake_minimum_required(VERSION 3.21)
project(tilec VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Compiles a tile program to PTX for NVIDIA GPUs, ahead of time")

option(TILEC_WERROR "Treat compiler warnings as errors" OFF)
option(TILEC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TILEC_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TILEC_INSTALL "Add tilec's install rules" ${PROJECT_IS_TOP_LEVEL})

include(tools/cmake/tilec-functions.cmake)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  # A switch that misses an op is always an error; see ir/opcode.h.
  add_compile_options(-Werror=switch)
  add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes $<$<BOOL:${TILEC_WERROR}>:-Werror>)
elseif(TILEC_EXECUTABLE OR CMAKE_CROSSCOMPILING)
  _tilec_use_program("")
  return()
else()
  include(tools/cmake/subproject.cmake)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The program finds the simulator from its own folder. A generator expression keeps generators with
# several configurations from adding a folder for each.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_XOPEN_SOURCE=700)
if(TILEC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(support)
add_subdirectory(isa)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(backends)
add_subdirectory(backends/host)
add_subdirectory(tools)

# What other projects see. The header has a folder to itself, so that ours hide none of theirs.
configure_file(tools/lib/tilec.h include/tilec.h COPYONLY)
target_include_directories(tilec_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
add_library(tilec::libtilec ALIAS tilec_shared)
add_executable(tilec::tilec ALIAS tilec)
set_property(GLOBAL PROPERTY TILEC_PROGRAM $<TARGET_FILE:tilec>)

if(TILEC_INSTALL)
  add_subdirectory(tools/package)
endif()
if(TILEC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
