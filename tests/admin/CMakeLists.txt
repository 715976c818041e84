tidemark_add_test_folder(admin)

if(TIDEMARK_BUILD_TOOLS)
  add_test(NAME examples.rescale
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_rescale.sh $<TARGET_FILE:tidemark-rescale>)
endif()
