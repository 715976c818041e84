# One library for each folder.
foreach(folder common records shell dump)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(tidemark_${folder} STATIC ${sources})
endforeach()
target_link_libraries(tidemark_common PUBLIC tidemark_internal
                      PRIVATE nlohmann_json::nlohmann_json ICU::uc)
target_link_libraries(tidemark_shell PUBLIC tidemark_common)
target_link_libraries(tidemark_dump PUBLIC tidemark_common)
target_link_libraries(tidemark_records
  PUBLIC tidemark_common
  PRIVATE nlohmann_json::nlohmann_json ${TIDEMARK_CSV_LIBRARY})

# The page of `version-dump --html` is part of the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dump/version_page.html)
file(READ dump/version_page.html page)
file(CONFIGURE OUTPUT generated/version_page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(tidemark_dump SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tidemark_cli ${sources})
set_target_properties(tidemark_cli PROPERTIES OUTPUT_NAME tidemark)
target_link_libraries(tidemark_cli PRIVATE tidemark_dump tidemark_records tidemark_shell
                      CLI11::CLI11 PkgConfig::TIDEMARK_EDIT)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(cli/main.cc PROPERTIES COMPILE_OPTIONS -O0)
