# Finds what this build needs, and names all the packages that are missing in one error.
set(missing_packages)

# tidemark_need(VARIABLE PACKAGE): Debian's PACKAGE is missing unless VARIABLE is true.
macro(tidemark_need variable package)
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

macro(tidemark_need_package name package)
  find_package(${name} QUIET ${ARGN})
  tidemark_need(${name}_FOUND ${package})
endmacro()

macro(tidemark_need_header name header package)
  find_path(TIDEMARK_${name}_INCLUDE_DIR ${header})
  tidemark_need(TIDEMARK_${name}_INCLUDE_DIR ${package})
endmacro()

macro(tidemark_need_modules name packages)
  if(PkgConfig_FOUND)
    pkg_check_modules(TIDEMARK_${name} QUIET IMPORTED_TARGET ${ARGN})
  endif()
  tidemark_need(TIDEMARK_${name}_FOUND "${packages}")
endmacro()

find_package(Threads REQUIRED)
tidemark_need_package(absl libabsl-dev)
tidemark_need_package(PkgConfig pkg-config)
tidemark_need_modules(CODECS "liblz4-dev;libzstd-dev" liblz4 libzstd)
tidemark_need_header(XXHASH xxhash.h libxxhash-dev)
tidemark_need_header(PROTOZERO protozero/pbf_reader.hpp libprotozero-dev)

if(TIDEMARK_WITH_S3)
  tidemark_need_package(CURL libcurl4-openssl-dev)
  tidemark_need_package(OpenSSL libssl-dev COMPONENTS Crypto)
  tidemark_need_package(pugixml libpugixml-dev)
  tidemark_need_header(SIMPLEINI SimpleIni.h libsimpleini-dev)
endif()

if(TIDEMARK_WITH_S3 OR TIDEMARK_BUILD_TOOLS)
  tidemark_need_package(nlohmann_json nlohmann-json3-dev)
endif()

if(TIDEMARK_BUILD_TOOLS)
  tidemark_need_package(CLI11 libcli11-dev)
  tidemark_need_package(ICU libicu-dev COMPONENTS uc)
  tidemark_need_modules(EDIT libedit-dev libedit)
  find_library(TIDEMARK_CSV_LIBRARY csv)
  tidemark_need(TIDEMARK_CSV_LIBRARY libcsv-dev)
endif()

if(TIDEMARK_BUILD_PYTHON)
  tidemark_need_package(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Tidemark needs packages that are missing. On Debian or Ubuntu:\n"
                      "  sudo apt install ${missing_packages}")
endif()
