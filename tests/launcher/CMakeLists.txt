find_package(Threads REQUIRED)

tilec_unit_test(library tilec_shared ${CMAKE_DL_LIBS} Threads::Threads)
target_compile_definitions(library_test PRIVATE SIMULATOR="$<TARGET_FILE:tilec_sim>")
add_dependencies(library_test tilec_sim)
# The allocator counts the free blocks of this cache as used.
set_tests_properties(unit/library PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

tilec_unit_test(host tilec_shared ${CMAKE_DL_LIBS} Threads::Threads)
target_compile_definitions(host_test PRIVATE SIMULATOR="$<TARGET_FILE:tilec_sim>")
add_dependencies(host_test tilec_sim)
set_tests_properties(unit/host PROPERTIES ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)

# Beside tilec, to find the simulator as it does.
add_executable(verify_launcher verify_launcher.c)
target_include_directories(verify_launcher SYSTEM PRIVATE ${TILEC_FFI_INCLUDE})
target_link_libraries(verify_launcher PRIVATE tilec_cli)
target_link_options(verify_launcher PRIVATE
  LINKER:--wrap=device_launch,--wrap=simulator_private_path)

foreach(name source selection plans dependence call wide examples library)
  tilec_python_test(launcher/${name} ${name}_test.py)
endforeach()
foreach(group Addresses Sizes Attention)
  string(TOLOWER ${group} name)
  tilec_python_test(slow/launcher/${name} inputs_test.py ${group} CONFIGURATIONS slow)
endforeach()
