if(NOT TIDEMARK_BUILD_TOOLS)
  return()
endif()

tidemark_add_test_folder(tools)
target_link_libraries(tools_test PRIVATE tidemark_shell tidemark_records)

# The programs themselves, as a user or a script runs them.
foreach(name commands dumps window_count)
  add_test(NAME tools_${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(tools_${name} PROPERTIES
                       ENVIRONMENT TIDEMARK_BIN=$<TARGET_FILE_DIR:tidemark_cli>)
endforeach()
