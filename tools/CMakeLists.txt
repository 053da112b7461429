add_subdirectory(sim)
add_subdirectory(lib)
add_subdirectory(cli)
