tidemark_add_test_folder(examples)

# The manual's first programs, on the public library alone. Each also runs on the store it left.
function(tidemark_add_quickstart name source library)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/examples/${source})
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)  # For a sanitizer's C++ runtime.
  add_test(NAME examples.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_quickstart.sh $<TARGET_FILE:${name}>)
endfunction()

tidemark_add_quickstart(quickstart quickstart.cc tidemark::tidemark)
if(TARGET tidemark::c)
  tidemark_add_quickstart(quickstart_c quickstart.c tidemark::c)
endif()
