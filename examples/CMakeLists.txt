file(GLOB sources CONFIGURE_DEPENDS *.cpp *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  irvet_program(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

find_package(GTest CONFIG REQUIRED)
target_link_libraries(example_drawn_setting PRIVATE GTest::gtest)

add_subdirectory(project)
