find_package(GTest CONFIG REQUIRED)

# One program for each folder, so that work on one part builds only that part's tests.
file(GLOB all_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
set(folders ${all_sources})
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)

foreach(folder IN LISTS folders)
  set(sources ${all_sources})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  irvet_program(${folder}_tests ${sources})
  irvet_unity(${folder}_tests ${sources})
  # The work is in the libraries, and unoptimized tests compile in half the time.
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main rapidcheck_gtest hwy::hwy)
  add_test(NAME ${folder} COMMAND ${folder}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
endforeach()

# These tests write their models as protobuf text.
target_link_libraries(onnx_tests PRIVATE onnx_proto)
irvet_program(onnx_round_trip onnx/tools/round_trip.cpp)
irvet_program(onnx_history onnx/tools/history.cpp)
irvet_program(onnx_uses onnx/tools/uses.cpp ops/cases.cpp)
