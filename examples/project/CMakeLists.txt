# A project of its own, with an operator, a pattern, a property and a pass that irvet does not know.
cmake_minimum_required(VERSION 3.24)
project(squares LANGUAGES C CXX)

# An installed irvet if there is one, and else the sources at IRVET_REPOSITORY.
if(NOT TARGET irvet::irvet)
  include(FetchContent)
  FetchContent_Declare(irvet GIT_REPOSITORY "${IRVET_REPOSITORY}" GIT_TAG main FIND_PACKAGE_ARGS CONFIG)
  FetchContent_MakeAvailable(irvet)
endif()
find_package(GTest CONFIG REQUIRED)

add_library(squares STATIC squares.cpp)
target_link_libraries(squares PUBLIC irvet::irvet)

add_executable(squares_vet main.cpp)
target_link_libraries(squares_vet PRIVATE squares)

add_executable(squares_test squares_test.cpp)
target_link_libraries(squares_test PRIVATE squares GTest::gtest_main)

enable_testing()
add_test(NAME squares COMMAND squares_test)
set_tests_properties(squares PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")
