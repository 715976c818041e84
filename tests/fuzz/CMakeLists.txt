if(NOT TIDEMARK_BUILD_FUZZERS)
  return()
endif()

add_library(tidemark_fuzz_store fuzz_store.cc)
target_link_libraries(tidemark_fuzz_store PUBLIC tidemark_simulation)

# As a test, each runs a short, seeded slice. No input may make it allocate more at once than the
# largest block may decode to.
function(tidemark_add_fuzzer name library)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  target_link_libraries(${name}_fuzzer PRIVATE tidemark_simulation ${library})
  target_compile_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  # New inputs go into the first folder that is named.
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/${name}_corpus)
  file(MAKE_DIRECTORY ${corpus})
  add_test(NAME fuzz_${name} COMMAND ${name}_fuzzer -seed=1 -runs=200 -len_control=0 -timeout=60
                                     -malloc_limit_mb=70 ${corpus} ${ARGN})
endfunction()

tidemark_add_fuzzer(journal tidemark_fuzz_store)
tidemark_add_fuzzer(manifest tidemark_fuzz_store)
tidemark_add_fuzzer(sst tidemark_fuzz_store)
if(TIDEMARK_BUILD_TOOLS)
  tidemark_add_fuzzer(shell tidemark_shell ${PROJECT_SOURCE_DIR}/tests/cases)
endif()
