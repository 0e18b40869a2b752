find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(layoutcheck_python NB_SUPPRESS_WARNINGS)
layoutcheck_set_options(layoutcheck_python)
layoutcheck_add_room(layoutcheck_python ${CMAKE_CURRENT_SOURCE_DIR}/native)
target_link_libraries(layoutcheck_python PRIVATE layoutcheck_report)
# Another extension in the process may hold another version of these libraries.
target_link_options(layoutcheck_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
set_target_properties(layoutcheck_python PROPERTIES
                      OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/layout_check)

if(SKBUILD)
  install(TARGETS layoutcheck_python DESTINATION layout_check)
  install(TARGETS layout-check DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  # With these links, PYTHONPATH=BUILD/python imports the package from the checkout.
  file(GLOB modules CONFIGURE_DEPENDS layout_check/*.py*)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/layout_check)
  foreach(path IN LISTS modules)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/python/layout_check/${name} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pytest_layout_check
       ${PROJECT_BINARY_DIR}/python/pytest_layout_check SYMBOLIC)
endif()
