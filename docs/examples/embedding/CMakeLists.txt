cmake_minimum_required(VERSION 3.22)
project(staging_pass LANGUAGES CXX)

find_package(layoutcheck 0.1 REQUIRED)

add_executable(staging_pass staging_pass.cpp)
target_link_libraries(staging_pass PRIVATE layoutcheck::kernels)

enable_testing()
add_test(NAME staging_pass COMMAND staging_pass)
layoutcheck_add_tests(../gate/maps.layout)
