cmake_minimum_required(VERSION 3.21...4.1)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(linucb VERSION ${version} LANGUAGES CXX)

option(LINUCB_TESTS "Build the C++ tests" OFF)
option(LINUCB_UNITY "Compile the files of each folder as one" ON)
option(LINUCB_WERROR "Treat warnings as errors" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# MSVC has no vector extensions, and GCC misaligns AVX values on Windows's stack. In MSVC's mode, an
# earlier Clang does not declare the AVX intrinsics. The leading space keeps the message on one line.
if(WIN32 AND (NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR
              (CMAKE_CXX_SIMULATE_ID STREQUAL "MSVC" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19)))
  message(FATAL_ERROR " On Windows, linucb needs Clang 19 or later: add \"C++ Clang tools for Windows\""
    " in the Visual Studio Installer, then run pip with -Ccmake.args=-TClangCL (or cmake with -TClangCL)")
endif()

# SKBUILD is also set when another Python package adds this folder. It then gets the library alone.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(builds_module ON)
endif()

if(builds_module)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  # The cmeel-eigen wheel may be under lib64, which scikit-build-core does not search.
  execute_process(COMMAND ${Python_EXECUTABLE} -c
    "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file(''))"
    OUTPUT_VARIABLE eigen_wheel OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
# The suffix is for that wheel. A requested version of 3.4 would reject Eigen 5.
find_package(Eigen3 REQUIRED NO_MODULE
  HINTS ${eigen_wheel} PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "linucb needs Eigen 3.4 or later, found ${Eigen3_VERSION}")
endif()
find_package(Threads REQUIRED)

# Adds options in GCC's spelling. Without the prefix, clang-cl would ignore or misread them.
function(linucb_options target)
  if(MSVC)
    list(TRANSFORM ARGN PREPEND /clang:)
  endif()
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

function(linucb_warnings target)
  linucb_options(${target} -Wall -Wextra -Wshadow)
  target_compile_options(${target} PRIVATE $<$<BOOL:${LINUCB_WERROR}>:-Werror>)
endfunction()

# For x86, GCC clears and copies a struct with `rep`, whose start-up is a fifth of a small call.
include(CheckCXXCompilerFlag)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  check_cxx_compiler_flag(-mstringop-strategy=libcall has_stringop_strategy)
  add_compile_options($<$<BOOL:${has_stringop_strategy}>:-mstringop-strategy=libcall>)
endif()

# Compiles the files of each folder as one, so that Eigen and pybind11 are parsed a few times only.
# A kernel's file stays apart, since each has its own instruction set.
function(linucb_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LINUCB_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(NOT group STREQUAL kernels)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
add_library(linucb STATIC ${sources})
linucb_unity(linucb ${sources})
add_library(linucb::linucb ALIAS linucb)
linucb_warnings(linucb)
target_compile_features(linucb PUBLIC cxx_std_17)
target_include_directories(linucb
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>
  PRIVATE cpp/src)
target_link_libraries(linucb PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> Threads::Threads)
# Only the kernels' own madd may fuse, so that equal rows get equal bits on every path.
linucb_options(linucb -ffp-contract=off -fno-math-errno)
# Our Eigen has its own namespace: it shares no symbol with one compiled under other -m flags.
target_compile_definitions(linucb PRIVATE Eigen=linucb_eigen EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
if(WIN32)
  target_compile_definitions(linucb PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
endif()
set_target_properties(linucb PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

if(builds_module)
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  linucb_unity(_core ${bindings})
  linucb_warnings(_core)
  target_include_directories(_core PRIVATE cpp/src)
  target_link_libraries(_core PRIVATE linucb)
  target_compile_definitions(_core PRIVATE LINUCB_VERSION="${PROJECT_VERSION}"
    LINUCB_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  install(TARGETS _core DESTINATION linucb)
elseif(NOT SKBUILD)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/linucb)
  write_basic_package_version_file(linucbConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
  install(TARGETS linucb EXPORT linucbTargets)
  install(DIRECTORY cpp/include/ DESTINATION include)
  install(FILES LICENSE licenses/Eigen.txt DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/linucb)
  install(EXPORT linucbTargets NAMESPACE linucb:: DESTINATION ${package})
  install(FILES cpp/linucbConfig.cmake ${PROJECT_BINARY_DIR}/linucbConfigVersion.cmake
          DESTINATION ${package})
endif()

if(LINUCB_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
