# Everything that needs S3, of whatever layer. No test here reaches beyond 127.0.0.1.
if(TIDEMARK_WITH_S3)
  tidemark_add_test_folder(s3)
  target_sources(s3_test PRIVATE ../admin/stores.cc)
  target_link_libraries(s3_test PRIVATE OpenSSL::Crypto pugixml::pugixml)
endif()
