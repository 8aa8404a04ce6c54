cmake_minimum_required(VERSION 3.21)
project(simulator LANGUAGES CXX)

find_package(linucb REQUIRED)  # or add_subdirectory(path/to/linucb linucb)
find_package(Eigen3 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)

add_executable(simulator simulator.cpp)
target_link_libraries(simulator PRIVATE linucb::linucb Eigen3::Eigen)
