# A room is a folder of sources with one subject. Its files are found, not listed.

function(layoutcheck_set_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${LAYOUTCHECK_WERROR}>:-Werror>)
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LAYOUTCHECK_UNITY}
                                             UNITY_BUILD_MODE GROUP)
  # The tests have a header of their own, and the module is compiled with nanobind's options.
  if(LAYOUTCHECK_PCH AND NOT target MATCHES "^(test_|fuzz_|layoutcheck_(testing|python))")
    layoutcheck_share_headers(${target} layoutcheck_core)
  endif()
endfunction()

# `owner` precompiles common.h and any further headers. The others reuse that, so their flags must
# agree with its own.
function(layoutcheck_share_headers target owner)
  target_compile_options(${target} PRIVATE -fPIC)
  if(target STREQUAL owner)
    target_precompile_headers(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/common.h ${ARGN})
  else()
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()

# Makes ROOM/embedded/NAME a string literal, included as <embedded/ROOM/NAME.inc>.
function(layoutcheck_embed folder room)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/embedded/*)
  foreach(path IN LISTS files)
    cmake_path(GET path FILENAME name)
    file(READ ${path} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${room}/${name}.inc
         CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
endfunction()

function(layoutcheck_add_room target folder)
  cmake_path(GET folder FILENAME room)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/${room}/(embedded|fixtures)/")
  target_sources(${target} PRIVATE ${sources})
  # Each subfolder is compiled as one file. A `detail` folder goes with the one that it is in.
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${folder} ${source})
    string(REGEX REPLACE "(/detail)?/[^/]*$" "" group ${room}/${path})
    string(REPLACE "/" "_" group ${group})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  layoutcheck_embed(${folder} ${room})
endfunction()

# The library layoutcheck::NAME, from the rooms under ./layoutcheck.
function(layoutcheck_add_library name)
  set(target layoutcheck_${name})
  add_library(${target} STATIC)
  add_library(layoutcheck::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  layoutcheck_set_options(${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  foreach(room IN LISTS ARGN)
    layoutcheck_add_room(${target} ${CMAKE_CURRENT_SOURCE_DIR}/layoutcheck/${room})
  endforeach()
endfunction()
