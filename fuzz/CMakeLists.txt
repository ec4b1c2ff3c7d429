option(IRVET_FUZZ "Link the fuzz targets with libFuzzer, which takes clang" OFF)

foreach(name text onnx worker)
  if(IRVET_FUZZ)
    irvet_program(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Still compiled, so that they keep up with the code.
    add_library(fuzz_${name} OBJECT ${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE irvet::irvet)
  endif()
endforeach()
