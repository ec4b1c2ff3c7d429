# Contraction is off because the scalar and SIMD paths must round alike.
set(IRVET_COMPILE_OPTIONS -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)

# irvet_library(FOLDER LINKS...): the library irvet::FOLDER, from every source under that folder.
function(irvet_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(irvet_${folder} STATIC ${sources})
  add_library(irvet::${folder} ALIAS irvet_${folder})
  target_include_directories(irvet_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_features(irvet_${folder} PUBLIC cxx_std_20)
  target_compile_options(irvet_${folder} PRIVATE ${IRVET_COMPILE_OPTIONS})
  target_link_libraries(irvet_${folder} ${ARGN})
endfunction()

# irvet_program(NAME SOURCES...): a program that may use every library.
function(irvet_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE ${IRVET_COMPILE_OPTIONS})
  target_link_libraries(${name} PRIVATE irvet::driver)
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
