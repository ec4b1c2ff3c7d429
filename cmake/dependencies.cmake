# What the libraries link. The installed package includes this too, since they are static.
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Protobuf REQUIRED) # ONNX's package file needs it, but does not look for it.
find_package(ONNX CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)
