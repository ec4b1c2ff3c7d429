# Contraction is off because the scalar and SIMD paths must round alike.
set(IRVET_COMPILE_OPTIONS -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)

option(IRVET_UNITY "Compile the sources of each folder together, which is three times as fast" ON)

# irvet_unity(TARGET SOURCES...): a few sources of one folder share a translation unit, and so the cost of the headers.
# One that includes a heavy library stands alone, so that editing a neighbour does not compile that library again.
# Every command includes CLI11, the heaviest, so they all share one.
function(irvet_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${IRVET_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    get_filename_component(path ${source} ABSOLUTE)
    file(STRINGS ${path} heavy REGEX "^#include <(CLI|hwy|nlohmann|rapidcheck|toml|z3)")
    if(heavy MATCHES "<CLI/")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP command_line)
    elseif(NOT heavy)
      get_filename_component(folder ${path} DIRECTORY)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      list(LENGTH ${group}_members count)
      list(APPEND ${group}_members ${source})
      math(EXPR part "${count} / 10")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group}_${part})
    endif()
  endforeach()
endfunction()

# irvet_library(FOLDER LINKS...): the library irvet::FOLDER, from every source under that folder.
function(irvet_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(irvet_${folder} STATIC ${sources})
  add_library(irvet::${folder} ALIAS irvet_${folder})
  irvet_unity(irvet_${folder} ${sources})
  target_include_directories(irvet_${folder} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                                                    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/irvet>)
  set_target_properties(irvet_${folder} PROPERTIES EXPORT_NAME ${folder})
  target_compile_features(irvet_${folder} PUBLIC cxx_std_20)
  target_compile_options(irvet_${folder} PRIVATE ${IRVET_COMPILE_OPTIONS})
  target_link_libraries(irvet_${folder} ${ARGN})
endfunction()

# irvet_program(NAME SOURCES...): a program that may use every library.
function(irvet_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${IRVET_COMPILE_OPTIONS})
  target_link_libraries(${name} PRIVATE irvet::irvet)
endfunction()

# irvet_embed(TARGET FUNCTION FOLDER GLOB): defines `std::vector<irvet::EmbeddedFile> irvet::FUNCTION()`,
# which gives the text of the matching files under FOLDER.
function(irvet_embed target function folder glob)
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${root} ${root}/${glob})
  set(entries "")
  foreach(path IN LISTS paths)
    file(READ ${root}/${path} text)
    string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${path})
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/embedded/${function}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()
