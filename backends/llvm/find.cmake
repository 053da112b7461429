# Defines tilec_llvm: LLVM's NVPTX back end, from its archives where they exist. Static linking
# starts some 15 ms sooner, and the program then runs on machines that have no LLVM.
find_program(TILEC_LLVM_CONFIG NAMES llvm-config-22 llvm-config-19 llvm-config REQUIRED
             DOC "The llvm-config of LLVM 19 or 22")
find_package(Threads REQUIRED)

function(tilec_ask_llvm variable)
  execute_process(COMMAND ${TILEC_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  if(failed)
    set(answer "")
  endif()
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

tilec_ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^(19|22)\\.")
  message(FATAL_ERROR "tilec needs LLVM 19 or 22, but ${TILEC_LLVM_CONFIG} is \"${llvm_version}\". "
                      "Set TILEC_LLVM_CONFIG to the llvm-config of one of those.")
endif()

tilec_ask_llvm(llvm_includes --includedir)
tilec_ask_llvm(llvm_libraries --link-static --libfiles nvptx)
find_library(TILEC_ZLIB z)
find_library(TILEC_ZSTD zstd)
# The archive spares each start the loading of a large library.
find_library(TILEC_CXX_LIBRARY NAMES libstdc++.a stdc++ HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
if(llvm_libraries AND TILEC_ZLIB AND TILEC_ZSTD AND TILEC_CXX_LIBRARY)
  list(APPEND llvm_libraries ${TILEC_ZLIB} ${TILEC_ZSTD} ${TILEC_CXX_LIBRARY} m ${CMAKE_DL_LIBS})
else()
  tilec_ask_llvm(llvm_libraries --link-shared --libfiles nvptx)
endif()

add_library(tilec_llvm INTERFACE)
target_include_directories(tilec_llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(tilec_llvm INTERFACE ${llvm_libraries} Threads::Threads)
target_link_options(tilec_llvm INTERFACE LINKER:--gc-sections)
