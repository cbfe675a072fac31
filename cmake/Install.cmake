# Installs the command, the headers and the static library, as a package for find_package(askwhen).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(config_directory "${CMAKE_INSTALL_LIBDIR}/cmake/askwhen")

set_target_properties(askwhen_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS askwhen EXPORT askwhen FILE_SET HEADERS)
install(TARGETS askwhen_cli)
install(EXPORT askwhen NAMESPACE askwhen:: FILE askwhenTargets.cmake DESTINATION "${config_directory}")
configure_file(cmake/askwhenConfig.cmake.in askwhenConfig.cmake @ONLY)
write_basic_package_version_file(askwhenConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/askwhenConfig.cmake" "${PROJECT_BINARY_DIR}/askwhenConfigVersion.cmake"
  DESTINATION "${config_directory}")
