# The header is copied, so that a cross-compiler does not see the rest of the folder that holds it.
find_file(DOCTEST_HEADER doctest/doctest.h REQUIRED NO_CMAKE_FIND_ROOT_PATH PATHS /usr/include)
configure_file(${DOCTEST_HEADER} doctest/doctest.h COPYONLY)
add_library(test_main STATIC main.cpp)
target_compile_features(test_main PUBLIC cxx_std_17)
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS)
target_include_directories(test_main SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/doctest)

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
  target_link_libraries(${name} PRIVATE linucb test_main Eigen3::Eigen)
  if(name STREQUAL test_shortlists)  # by far the slowest, so it starts first and in two parts
    add_test(NAME ${name}_first COMMAND ${name} --abort-after=20 --last=1)
    add_test(NAME ${name}_rest COMMAND ${name} --abort-after=20 --first=2)
    set_tests_properties(${name}_first ${name}_rest PROPERTIES COST 1000)
  else()
    add_test(NAME ${name} COMMAND ${name} --abort-after=20)
  endif()
endforeach()

# The kernels again, on each narrower instruction set that this CPU has.
foreach(isa baseline avx2)
  foreach(name test_kernels test_bounds test_linear_bounds test_personal)
    add_test(NAME ${name}_${isa} COMMAND ${name} --abort-after=20)
    set_tests_properties(${name}_${isa} PROPERTIES
      ENVIRONMENT LINUCB_ISA=${isa} SKIP_REGULAR_EXPRESSION "LINUCB_ISA must be one of")
  endforeach()
endforeach()
