# The program, the libraries with their headers, and the package that `find_package(irvet)` finds.
include(CMakePackageConfigHelpers)

install(TARGETS irvet)
install(TARGETS irvet_all irvet_verifier irvet_families irvet_generators irvet_properties irvet_passes irvet_driver EXPORT irvet)
install(DIRECTORY include/irvet/ verifier families generators properties passes driver
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/irvet FILES_MATCHING PATTERN "*.h")

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/irvet)
install(EXPORT irvet NAMESPACE irvet:: FILE irvetTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(irvetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/irvetConfig.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/irvetConfigVersion.cmake
        DESTINATION ${package_folder})
