# The native half of the Java API: the library and its C API, and nothing to link at run time.
find_path(TIDEMARK_JNI_INCLUDE_DIR jni.h HINTS ENV JAVA_HOME PATHS /usr/lib/jvm/default-java
          PATH_SUFFIXES include REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc ${PROJECT_SOURCE_DIR}/bindings/c/*.cc)
add_library(tidemark_jni MODULE ${sources})
target_include_directories(tidemark_jni SYSTEM
  PRIVATE ${TIDEMARK_JNI_INCLUDE_DIR} ${TIDEMARK_JNI_INCLUDE_DIR}/linux)
target_link_libraries(tidemark_jni PRIVATE tidemark_internal)
target_compile_options(tidemark_jni PRIVATE -fno-semantic-interposition)
# A class loader that is collected unloads its libraries, but threads' destructors stay registered.
target_link_options(tidemark_jni PRIVATE LINKER:-z,nodelete LINKER:--no-undefined LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tidemark_jni PROPERTIES
  SKIP_BUILD_RPATH ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
