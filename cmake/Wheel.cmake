# Defines the layout of the wheel. The native executable is installed as the script, so it starts without an interpreter.

# Links libstdc++ statically into `target`, because GCC 16 requires a newer version than the system may have. The
# version script exports only `ARGN`, so this copy never interposes with the shared libstdc++ that other libraries in
# the process load. libgcc_s stays shared, so that the process has one unwinder.
function(link_private_runtime target)
  set(version_script "${PROJECT_BINARY_DIR}/${target}.map")
  file(CONFIGURE OUTPUT "${version_script}" CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE -static-libstdc++ "LINKER:--export-dynamic,--version-script=${version_script}")
  # Number formatting calls a bfloat16 conversion that libgcc_s exports only since GCC 13. Declaring the symbol undefined
  # takes it from libgcc.a, which contains no unwinder, wherever its callers are in the link order.
  target_link_options(${target} PRIVATE LINKER:--undefined=__extendbfsf2)
  target_link_libraries(${target} PRIVATE -l:libstdc++.a -lgcc)
endfunction()
link_private_runtime(_core PyInit__core)
# std::error_code compares categories by address, so reproc++ must use the executable's std::generic_category() and
# std::system_category().
link_private_runtime(askwhen_cli _ZNSt3_V216generic_categoryEv _ZNSt3_V215system_categoryEv)

install(TARGETS askwhen_cli DESTINATION "${SKBUILD_SCRIPTS_DIR}")
install(TARGETS _core DESTINATION askwhen)
install(FILES "${PROJECT_SOURCE_DIR}/tools/NOTICES.txt" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")

# The command and the module share one copy of the libraries, under the wheel's data directory. Relative to that
# directory, scripts are installed in bin/, and packages in lib/pythonX.Y/site-packages/ (with pip's --target, in ./).
set(bundle_directory libexec/askwhen)
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  [[${Python_EXECUTABLE}]] [[${PROJECT_SOURCE_DIR}/tools/bundle.py]]
  --binary [[${SKBUILD_SCRIPTS_DIR}/askwhen]] [[$ORIGIN/../${bundle_directory}]]
  --binary \"\${CMAKE_INSTALL_PREFIX}/askwhen/$<TARGET_FILE_NAME:_core>\"
    [[$ORIGIN/../../../../${bundle_directory}:$ORIGIN/../${bundle_directory}]]
  --library-directory [[${SKBUILD_DATA_DIR}/${bundle_directory}]]
  --license-directory [[${SKBUILD_METADATA_DIR}/licenses]])")
