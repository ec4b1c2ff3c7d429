cmake_minimum_required(VERSION 3.22)
project(irvet VERSION 0.1.0 LANGUAGES C CXX)

option(IRVET_DEVELOP "Build the tests, examples and benchmarks too" OFF)
option(IRVET_JEMALLOC "Link the program with jemalloc, which makes a campaign faster" OFF)
option(IRVET_PYTHON "Build the Python module too, which takes nanobind" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

irvet_library(verifier PUBLIC fmt::fmt PRIVATE hwy::hwy PkgConfig::Z3)
irvet_library(families PUBLIC irvet::verifier PRIVATE onnx_proto $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
irvet_library(generators PUBLIC irvet::families rapidcheck)
irvet_library(properties PUBLIC irvet::generators)
irvet_library(passes PUBLIC irvet::properties PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
irvet_library(driver PUBLIC irvet::passes PRIVATE tomlplusplus::tomlplusplus
              $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# irvet::irvet is all of them, with <irvet/irvet.h> and <irvet/gtest.h>.
add_library(irvet_all INTERFACE)
add_library(irvet::irvet ALIAS irvet_all)
set_target_properties(irvet_all PROPERTIES EXPORT_NAME irvet)
target_link_libraries(irvet_all INTERFACE irvet::driver)
target_include_directories(irvet_all INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# Embedded, so that the one binary works wherever it is copied.
irvet_embed(irvet_verifier composite_files verifier/composites/data "*.ir")
irvet_embed(irvet_generators pattern_files generators/patterns/data "*.ir")
irvet_embed(irvet_passes rule_files passes/builtin/simplify_rules "*.ir")
irvet_embed(irvet_families python_files python "*.py")
irvet_embed(irvet_families aim_files families "*.txt")
irvet_embed(irvet_driver example_files examples "commands.txt")
irvet_embed(irvet_driver workflow_forms driver/gate/workflows "*.yml")
irvet_embed(irvet_driver build_package_files scripts/requirements "debian.txt")

set_property(SOURCE driver/version.cpp PROPERTY COMPILE_DEFINITIONS IRVET_VERSION="${PROJECT_VERSION}")

# The benchmarks link it too, so that they time what the program does.
add_library(irvet_allocator INTERFACE)
if(IRVET_JEMALLOC)
  find_library(JEMALLOC jemalloc REQUIRED)
  target_link_libraries(irvet_allocator INTERFACE -Wl,--push-state,--no-as-needed ${JEMALLOC} -Wl,--pop-state)
endif()

irvet_program(irvet driver/main.cpp)
target_link_libraries(irvet PRIVATE irvet_allocator)

if(IRVET_PYTHON)
  include(cmake/python.cmake)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(IRVET_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
  add_subdirectory(fuzz)
endif()
