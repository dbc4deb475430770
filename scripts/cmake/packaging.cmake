# What `cmake --install` and `cpack -G DEB` deliver.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_executable(describe src/manual/main.c)
target_link_libraries(describe PRIVATE core)
add_custom_command(OUTPUT rekey.1.gz rekey.bash
                   COMMAND describe man > rekey.1
                   COMMAND gzip -9nf rekey.1
                   COMMAND describe bash > rekey.bash
                   DEPENDS describe)
add_custom_target(manual ALL DEPENDS rekey.1.gz rekey.bash)

install(TARGETS program)
install(FILES ${PROJECT_BINARY_DIR}/rekey.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/rekey.bash RENAME rekey
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md template.yml TYPE DOC)
install(DIRECTORY data docs TYPE DOC)
install(PROGRAMS scripts/nightly scripts/backfill DESTINATION ${CMAKE_INSTALL_DOCDIR}/scripts)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rekey)
install(TARGETS rekey EXPORT rekey INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/rekey TYPE INCLUDE)
install(EXPORT rekey NAMESPACE rekey:: FILE rekeyConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rekeyConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rekeyConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${CMAKE_CURRENT_LIST_DIR}/rekey.pc.in rekey.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rekey.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rekey maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "Gives each legacy ID one random UUID for ever, in an embedded store or in\nDynamoDB. Includes the C library and its header.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libarchive13, tzdata")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS parallel)
include(CPack)
