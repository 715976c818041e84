# Stores under s3://. Without this, the library needs no libcurl, libcrypto, pugixml or nlohmann-json.
option(TIDEMARK_WITH_S3 "Support stores on S3-compatible storage" ON)

if(TIDEMARK_WITH_S3)
  find_package(CURL REQUIRED)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  find_package(pugixml REQUIRED)
  find_package(nlohmann_json REQUIRED)  # Headers only, for what credential services answer.
  file(GLOB s3_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/storage/s3/*.cc)
  target_sources(tidemark PRIVATE ${s3_sources})
  target_link_libraries(tidemark PRIVATE CURL::libcurl OpenSSL::Crypto pugixml::pugixml
    $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  set_source_files_properties(engine/runtime/backend.cc PROPERTIES COMPILE_DEFINITIONS TIDEMARK_WITH_S3)
endif()
