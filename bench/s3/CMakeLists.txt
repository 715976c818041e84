if(TIDEMARK_WITH_S3)
  add_library(tidemark_mock_s3 STATIC ${PROJECT_SOURCE_DIR}/tests/s3/fake_s3.cc
              ${PROJECT_SOURCE_DIR}/tests/s3/loopback_server.cc)
  target_link_libraries(tidemark_mock_s3 PUBLIC tidemark_internal PRIVATE pugixml::pugixml)
  add_executable(tidemark-bench-s3 cold_scan.cc)
  target_link_libraries(tidemark-bench-s3 PRIVATE tidemark_mock_s3)
endif()
