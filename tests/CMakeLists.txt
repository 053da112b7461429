find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# tilec_unit_test(NAME LIBRARY...) builds NAME_test.c of the current folder as a cmocka program.
function(tilec_unit_test name)
  add_executable(${name}_test ${name}_test.c)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARGN} ${CMOCKA_LIBRARY})
  add_test(NAME unit/${name} COMMAND ${name}_test)
endfunction()

# tools/test puts the packages of requirements.txt in a virtual environment.
set(TILEC_PYTHON ${PROJECT_SOURCE_DIR}/build/venv/bin/python)
if(NOT EXISTS ${TILEC_PYTHON})
  find_package(Python3 3.10 REQUIRED)
  set(TILEC_PYTHON ${Python3_EXECUTABLE})
endif()

# A sanitized simulator loads only into a Python that starts with the sanitizer's runtime.
set(python_environment TILEC=$<TARGET_FILE:tilec> PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
if(TILEC_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND python_environment LD_PRELOAD=${runtime} ASAN_OPTIONS=detect_leaks=0)
endif()

# tilec_python_test(NAME SCRIPT ARGUMENT...) runs a script of the current folder, which may import
# harness.py. Status 77 is a skip. With `CONFIGURATIONS slow`, only `ctest -C slow` runs it.
function(tilec_python_test name script)
  add_test(NAME ${name} COMMAND ${TILEC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${python_environment}")
endfunction()

foreach(group Instructions Limits Accuracy Dpx)
  string(TOLOWER ${group} name)
  tilec_python_test(targets/${name} targets_test.py ${group})
endforeach()

add_subdirectory(unit)
add_subdirectory(check)
add_subdirectory(cli)
add_subdirectory(compare)
add_subdirectory(files)
tilec_python_test(layers layers_test.py)
tilec_python_test(accuracy accuracy_test.py)
tilec_python_test(slow/docs docs_test.py CONFIGURATIONS slow)
add_subdirectory(fuzz)
add_subdirectory(lowering)
add_subdirectory(sim)
add_subdirectory(bench)
add_subdirectory(mutation)
add_subdirectory(launcher)
add_subdirectory(packaging)
