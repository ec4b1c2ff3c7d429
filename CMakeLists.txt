cmake_minimum_required(VERSION 3.22)
project(irvet VERSION 0.1.0 LANGUAGES C CXX)

option(IRVET_DEVELOP "Build the tests, examples and benchmarks too" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Protobuf REQUIRED) # ONNX's package file needs it, but does not look for it.
find_package(ONNX CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)

include(cmake/targets.cmake)

irvet_library(verifier PUBLIC fmt::fmt PRIVATE hwy::hwy onnx_proto PkgConfig::Z3)
irvet_library(generators PUBLIC irvet::verifier rapidcheck)
irvet_library(properties PUBLIC irvet::generators)
irvet_library(passes PUBLIC irvet::properties PRIVATE nlohmann_json::nlohmann_json)
irvet_library(driver PUBLIC irvet::passes PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

# Embedded, so that the one binary works wherever it is copied.
irvet_embed(irvet_generators pattern_files generators/patterns/data "*.ir")
irvet_embed(irvet_passes rule_files passes/builtin/simplify_rules "*.ir")
irvet_embed(irvet_passes python_files python "*.py")

set_property(SOURCE driver/version.cpp PROPERTY COMPILE_DEFINITIONS IRVET_VERSION="${PROJECT_VERSION}")

irvet_program(irvet driver/main.cpp)
install(TARGETS irvet DESTINATION $<IF:$<BOOL:${SKBUILD}>,${SKBUILD_SCRIPTS_DIR},bin>)

if(IRVET_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
