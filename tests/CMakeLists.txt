find_package(Catch2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

add_library(layoutcheck_testing STATIC support/main.cpp)
layoutcheck_set_options(layoutcheck_testing)
target_include_directories(layoutcheck_testing PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(layoutcheck_testing PUBLIC Catch2::Catch2 nlohmann_json::nlohmann_json
                                                 layoutcheck::core)
target_compile_definitions(layoutcheck_testing PUBLIC LAYOUTCHECK_CATCH=${Catch2_VERSION_MAJOR})
# The time goes into the libraries, so optimising the tests would only slow the build.
target_compile_options(layoutcheck_testing PUBLIC -O0)
target_sources(layoutcheck_testing PRIVATE support/testing.cpp)
set_source_files_properties(support/testing.cpp PROPERTIES
                            COMPILE_DEFINITIONS LAYOUTCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
layoutcheck_share_headers(layoutcheck_testing layoutcheck_testing <nlohmann/json.hpp>
                          <support/testing.h>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# tests/LIBRARY/ROOM/*_test.cpp is the program test_ROOM.
foreach(library IN ITEMS core verifier kernels)
  file(GLOB sources CONFIGURE_DEPENDS ${library}/*/*_test.cpp)
  list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  foreach(folder IN LISTS folders)
    cmake_path(GET folder FILENAME room)
    add_executable(test_${room})
    layoutcheck_set_options(test_${room})
    layoutcheck_share_headers(test_${room} layoutcheck_testing)
    layoutcheck_add_room(test_${room} ${folder})
    target_link_libraries(test_${room} PRIVATE layoutcheck::${library} layoutcheck_testing)
    add_test(NAME ${library}/${room} COMMAND test_${room})
  endforeach()
endforeach()

# tests/tools/AREA/test_*.py drives the command.
file(GLOB sources CONFIGURE_DEPENDS tools/*/test_*.py)
list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME area)
  add_test(NAME tools/${area} COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${folder})
  set_tests_properties(tools/${area} PROPERTIES
                       ENVIRONMENT LAYOUT_CHECK_BINARY=$<TARGET_FILE:layout-check>)
endforeach()
# The longest start first, so that no core is idle at the end.
set_tests_properties(tools/rules tools/printed tools/conform tools/check PROPERTIES COST 100)

# The harnesses are always compiled, so that they keep up with the code.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*_fuzzer.cpp)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/(.*)_fuzzer.cpp" "fuzz_\\1" target ${source})
  if(LAYOUTCHECK_FUZZ)
    add_executable(${target} ${source})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${target} OBJECT ${source})
    target_compile_options(${target} PRIVATE -O0)
  endif()
  layoutcheck_set_options(${target})
  target_link_libraries(${target} PRIVATE layoutcheck::kernels)
endforeach()
