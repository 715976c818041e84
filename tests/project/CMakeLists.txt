list(JOIN TIDEMARK_LAYERS " " layers)
add_test(NAME project COMMAND Python3::Interpreter -B -m unittest discover -p *_test.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(project PROPERTIES ENVIRONMENT "TIDEMARK_LAYERS=${layers}" LABELS unsanitized)
