file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tidemark_c SHARED ${sources})
add_library(tidemark::c ALIAS tidemark_c)
target_include_directories(tidemark_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(tidemark_c PRIVATE tidemark_internal)
target_link_options(tidemark_c
  PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--as-needed)
if(NOT TIDEMARK_SANITIZE)  # A sanitizer's runtime comes with the program.
  target_link_options(tidemark_c PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(tidemark_c PROPERTIES
  EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
