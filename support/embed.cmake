# tilec_embed(TARGET SYMBOL FILE...) gives a target `const Source SYMBOL[]`: a row for each file,
# named as the file is without its folder and extension, and last a row of nulls.
function(tilec_embed target symbol)
  set(arrays "")
  set(rows "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file STEM name)
    cmake_path(GET file FILENAME whole_name)
    string(MAKE_C_IDENTIFIER "file_${whole_name}" array)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(READ "${file}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
    string(APPEND rows "  {\"${name}\", (const char *)${array}, sizeof ${array} - 1},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${symbol}.c @ONLY CONTENT [[
#include "support/diagnostics.h"
@arrays@
const Source @symbol@[] = {
@rows@  {NULL, NULL, 0},
};
]])
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c")
endfunction()
