if(TIDEMARK_WITH_S3)
  add_executable(tidemark-bench-s3 cold_scan.cc ${PROJECT_SOURCE_DIR}/tests/s3/fake_s3.cc
                 ${PROJECT_SOURCE_DIR}/tests/s3/loopback_server.cc)
  target_link_libraries(tidemark-bench-s3 PRIVATE tidemark_internal pugixml::pugixml)
endif()
