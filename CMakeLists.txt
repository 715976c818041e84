cmake_minimum_required(VERSION 3.25)
project(tidemark VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "An embedded state store for stream processors")

option(TIDEMARK_WITH_S3 "Support stores on S3-compatible storage" ON)
option(TIDEMARK_BUILD_TOOLS "Build the command line and the examples" ${PROJECT_IS_TOP_LEVEL})
option(TIDEMARK_BUILD_C_API "Build the shared library of the C API" ${PROJECT_IS_TOP_LEVEL})
option(TIDEMARK_BUILD_JNI "Build the native half of the Java API" OFF)
option(TIDEMARK_BUILD_PYTHON "Build the native half of the Python package" OFF)
option(TIDEMARK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TIDEMARK_BUILD_BENCH "Build the benchmarks" OFF)
option(TIDEMARK_BUILD_FUZZERS "Build the fuzz targets, which need clang" OFF)
option(TIDEMARK_INSTALL "Add the rules for installing" ${PROJECT_IS_TOP_LEVEL})
set(TIDEMARK_SANITIZE "" CACHE STRING "Sanitizers for all code, like address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_compile_options(-Wall -Wextra)
  option(CMAKE_COMPILE_WARNING_AS_ERROR "-Werror" ON)
  # Clang 19 blames the caller of std::stable_sort for what libstdc++ 12 uses within it.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
  if(TIDEMARK_SANITIZE)
    add_compile_options(-fsanitize=${TIDEMARK_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${TIDEMARK_SANITIZE})
  endif()
endif()

include(cmake/needs.cmake)

# From the top layer down. A layer includes only those after it.
set(TIDEMARK_LAYERS
  admin/transfer admin/inspect
  engine engine/write engine/read engine/background engine/state engine/runtime
  compaction read buffer sst iterator journal version cache storage base)
list(TRANSFORM TIDEMARK_LAYERS APPEND "/*.cc" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(tidemark STATIC ${sources})
add_library(tidemark::tidemark ALIAS tidemark)
target_compile_features(tidemark PUBLIC cxx_std_20)
target_include_directories(tidemark PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_include_directories(tidemark SYSTEM
  PRIVATE ${TIDEMARK_XXHASH_INCLUDE_DIR} ${TIDEMARK_PROTOZERO_INCLUDE_DIR})
# It goes into shared libraries too, and its own calls stay as direct as in a program.
set_target_properties(tidemark PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(tidemark PRIVATE -fno-semantic-interposition)
if(TIDEMARK_BUILD_FUZZERS)
  target_compile_options(tidemark PRIVATE -fsanitize=fuzzer-no-link)
endif()
target_link_libraries(tidemark
  PUBLIC absl::status absl::statusor
  PRIVATE absl::strings absl::flat_hash_map absl::cleanup absl::time
          PkgConfig::TIDEMARK_CODECS Threads::Threads)
set_source_files_properties(base/library_version.cc PROPERTIES
  COMPILE_DEFINITIONS TIDEMARK_VERSION="${PROJECT_VERSION}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set_source_files_properties(base/hash_avx2.cc PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

if(TIDEMARK_WITH_S3)
  file(GLOB s3_sources CONFIGURE_DEPENDS storage/s3/*.cc)
  target_sources(tidemark PRIVATE ${s3_sources})
  target_include_directories(tidemark SYSTEM PRIVATE ${TIDEMARK_SIMPLEINI_INCLUDE_DIR})
  target_link_libraries(tidemark PRIVATE CURL::libcurl OpenSSL::Crypto pugixml::pugixml
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  set_source_files_properties(engine/runtime/backend.cc PROPERTIES COMPILE_DEFINITIONS TIDEMARK_WITH_S3)
endif()

# The library together with its private headers, for the project's own programs.
add_library(tidemark_internal INTERFACE)
target_include_directories(tidemark_internal INTERFACE .)
target_link_libraries(tidemark_internal INTERFACE tidemark absl::strings absl::str_format
                      absl::flat_hash_map absl::flat_hash_set absl::time Threads::Threads)

if(TIDEMARK_BUILD_TOOLS)
  add_subdirectory(tools)
  add_subdirectory(examples)
endif()

if(TIDEMARK_BUILD_C_API)
  add_subdirectory(bindings/c)
endif()

if(TIDEMARK_BUILD_JNI)
  add_subdirectory(bindings/flink/native)
endif()

if(TIDEMARK_BUILD_PYTHON)
  add_subdirectory(bindings/python/native)
endif()

if(TIDEMARK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(TIDEMARK_BUILD_BENCH)
  add_subdirectory(bench)
endif()

if(TIDEMARK_INSTALL)
  include(cmake/install.cmake)
endif()

if(CMAKE_UNITY_BUILD)
  include(cmake/unity.cmake)
endif()
