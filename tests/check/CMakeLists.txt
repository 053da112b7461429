add_executable(idle_rules idle_rules.c)
set_target_properties(idle_rules PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(idle_rules PRIVATE tilec_lib)

foreach(name cards check currency ptxas targets)
  tilec_python_test(check/${name} ${name}_test.py)
endforeach()
