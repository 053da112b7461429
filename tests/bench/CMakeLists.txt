foreach(name workloads probes predict planning rehearsal spellings)
  tilec_python_test(bench/${name} ${name}_test.py)
endforeach()

foreach(group Matmul Attention Triton Workloads Probes)
  string(TOLOWER ${group} name)
  tilec_python_test(slow/record/${name} record_test.py ${group} CONFIGURATIONS slow)
  set_tests_properties(slow/record/${name} PROPERTIES PROCESSORS 2)
endforeach()

tilec_python_test(slow/baseline ../../tools/bench/predict.py --check --jobs 2
  --tilec $<TARGET_FILE:tilec> CONFIGURATIONS slow)
set_tests_properties(slow/baseline PROPERTIES PROCESSORS 2)

tilec_python_test(slow/spellings ../../tools/bench/spellings.py --jobs 2
  --tilec $<TARGET_FILE:tilec> CONFIGURATIONS slow)
set_tests_properties(slow/spellings PROPERTIES PROCESSORS 2)

set(rows_of_workloads "^(?!bank|spills|built-in)")
set(rows_of_built_ins ^built-in)
set(rows_of_conflicts ^bank)
set(rows_of_spills ^spills)
foreach(group workloads built_ins conflicts spills)
  tilec_python_test(slow/thresholds/${group} ../../tools/bench/thresholds.py --jobs 2
    --match ${rows_of_${group}} --tilec $<TARGET_FILE:tilec> CONFIGURATIONS slow)
  set_tests_properties(slow/thresholds/${group} PROPERTIES PROCESSORS 2)
endforeach()

# Only the counts: its predictions take minutes, and slow/baseline has some of each kind.
tilec_python_test(slow/sizes ../../tools/bench/sizes.py --jobs 2 --match "matrix work|blocks over|instructions|MB"
  --tilec $<TARGET_FILE:tilec> CONFIGURATIONS slow)
set_tests_properties(slow/sizes PROPERTIES PROCESSORS 2)

file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/bench/user_kernels/*.tile)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  tilec_python_test(slow/user_kernels/${name} ../files/check_file.py ${file} CONFIGURATIONS slow)
endforeach()
