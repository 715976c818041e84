find_package(benchmark REQUIRED)
file(GLOB parts_sources CONFIGURE_DEPENDS parts/*.cc)
add_executable(tidemark-bench-parts ${parts_sources})
target_link_libraries(tidemark-bench-parts PRIVATE tidemark_internal benchmark::benchmark_main)

set(TIDEMARK_ROCKSDB_ROOT "" CACHE PATH "The prefix of the RocksDB to compare with, if not the system's")

# Not cached, so that a new root takes effect.
find_path(rocksdb_include rocksdb/db.h HINTS ${TIDEMARK_ROCKSDB_ROOT}/include NO_CACHE)
find_library(rocksdb_library rocksdb HINTS ${TIDEMARK_ROCKSDB_ROOT}/lib NO_CACHE)
if(NOT rocksdb_include OR NOT rocksdb_library)
  message(STATUS "No RocksDB, so no tidemark-bench: install it or set TIDEMARK_ROCKSDB_ROOT")
  return()
endif()

if(NOT TIDEMARK_WITH_S3)
  message(STATUS "No S3, so no tidemark-bench")
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
file(GLOB bench_sources CONFIGURE_DEPENDS *.cc)
add_executable(tidemark-bench ${bench_sources} ../tests/s3/fake_s3.cc ../tests/s3/loopback_server.cc)
target_compile_definitions(tidemark-bench PRIVATE TIDEMARK_DEV="${PROJECT_SOURCE_DIR}/dev")
target_include_directories(tidemark-bench SYSTEM PRIVATE ${rocksdb_include})
target_link_libraries(tidemark-bench PRIVATE tidemark_internal pugixml::pugixml CLI11::CLI11
                      nlohmann_json::nlohmann_json rocksdb PkgConfig::TIDEMARK_CODECS)
# RocksDB's prefix may bring the C++ library and the codecs that it needs. Both engines use those.
get_filename_component(rocksdb_directory ${rocksdb_library} DIRECTORY)
target_link_options(tidemark-bench PRIVATE -L${rocksdb_directory} LINKER:-rpath,${rocksdb_directory})
