file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)  # it replaces glibc's malloc, as they do
  list(FILTER tests EXCLUDE REGEX test_allocation)
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)  # it reads cgroups
  list(FILTER tests EXCLUDE REGEX test_platform)
endif()
foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  linucb_warnings(${name})
  target_include_directories(${name} PRIVATE ../src)
  target_link_libraries(${name} PRIVATE linucb Eigen3::Eigen)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The kernels again, on each narrower instruction set that this CPU has.
foreach(isa baseline avx2)
  foreach(name test_kernels test_bounds test_personal)
    add_test(NAME ${name}_${isa} COMMAND ${name})
    set_tests_properties(${name}_${isa} PROPERTIES
      ENVIRONMENT LINUCB_ISA=${isa} SKIP_REGULAR_EXPRESSION "LINUCB_ISA must be one of")
  endforeach()
endforeach()
