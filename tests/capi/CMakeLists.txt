if(NOT TARGET tidemark::c)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(capi_test ${sources})
target_include_directories(capi_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(capi_test PRIVATE _XOPEN_SOURCE=700)
target_compile_options(capi_test PRIVATE -std=c11 -pedantic)
target_link_libraries(capi_test PRIVATE tidemark::c)
set_target_properties(capi_test PROPERTIES LINKER_LANGUAGE CXX)  # For a sanitizer's C++ runtime.
add_test(NAME capi COMMAND capi_test)

add_test(NAME capi.ctypes COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/ctypes_test.py)
set_tests_properties(capi.ctypes PROPERTIES LABELS unsanitized)
set_property(TEST capi.ctypes PROPERTY ENVIRONMENT TIDEMARK_C_LIBRARY=$<TARGET_FILE:tidemark_c>
             TIDEMARK_VERSION=${PROJECT_VERSION} TIDEMARK_WITH_S3=$<BOOL:${TIDEMARK_WITH_S3}>)
