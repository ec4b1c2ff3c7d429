# What the libraries link. The installed package includes this too, since they are static.

# irvet_find(DEBIAN_PACKAGE NAME ...): as find_package, but goes on, so that all that is missing is named at once.
macro(irvet_find package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND irvet_missing " ${package}")
  endif()
endmacro()

if(PROJECT_NAME STREQUAL "irvet")
  irvet_find(libcli11-dev CLI11 CONFIG)
  irvet_find(nlohmann-json3-dev nlohmann_json CONFIG)
endif()
irvet_find(libfmt-dev fmt CONFIG)
irvet_find(libhwy-dev hwy CONFIG)
irvet_find(libprotobuf-dev Protobuf) # ONNX's package file needs it, but does not look for it.
irvet_find(libonnx-dev ONNX CONFIG)
irvet_find(librapidcheck-dev rapidcheck CONFIG)
irvet_find(libtomlplusplus-dev tomlplusplus CONFIG)
irvet_find(pkg-config PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(Z3 QUIET IMPORTED_TARGET z3)
endif()
if(NOT Z3_FOUND)
  string(APPEND irvet_missing " libz3-dev")
endif()
if(irvet_missing)
  message(FATAL_ERROR "irvet needs libraries that are not installed. On Debian or Ubuntu, run\n"
                      "  apt-get install${irvet_missing}")
endif()
