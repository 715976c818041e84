add_executable(tidemark-window-count window_count.cc window_count_flags.cc event_source.cc)
target_link_libraries(tidemark-window-count PRIVATE tidemark_records CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(window_count_flags.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tidemark-generate-events generate_events.cc)
target_link_libraries(tidemark-generate-events PRIVATE tidemark_common)

add_executable(tidemark-rescale rescale.cc)
target_link_libraries(tidemark-rescale PRIVATE tidemark)
