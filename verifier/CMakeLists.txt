find_package(Boost 1.74 REQUIRED CONFIG)
# Distributions ship Z3 without a CMake package.
find_path(Z3_INCLUDE_DIR z3++.h PATH_SUFFIXES z3 REQUIRED)
find_library(Z3_LIBRARY z3 REQUIRED)

layoutcheck_add_library(verifier logic engines verdict symbolic program tensors machine ttgir ttir claims toolchain launching spec rules check)

# The executor again, for waves of 64 lanes. See machine/cluster/lanes.h.
file(GLOB executor CONFIGURE_DEPENDS layoutcheck/machine/cluster/*.cpp layoutcheck/machine/grid/*.cpp)
add_library(layoutcheck_wave64 OBJECT ${executor})
layoutcheck_set_options(layoutcheck_wave64)
target_compile_definitions(layoutcheck_wave64 PRIVATE LAYOUTCHECK_WAVE64)
target_include_directories(layoutcheck_wave64 PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(layoutcheck_wave64 PRIVATE layoutcheck::core Boost::headers)
target_sources(layoutcheck_verifier PRIVATE $<TARGET_OBJECTS:layoutcheck_wave64>)

target_include_directories(layoutcheck_verifier SYSTEM PRIVATE ${Z3_INCLUDE_DIR})
# Installed headers need no Boost, and the installed package looks for Z3 where it is used.
target_link_libraries(layoutcheck_verifier
                      PUBLIC layoutcheck::core $<BUILD_INTERFACE:Boost::headers>
                      PRIVATE $<BUILD_INTERFACE:${Z3_LIBRARY}> ${CMAKE_DL_LIBS})
