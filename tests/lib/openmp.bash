# shellcheck shell=bash disable=SC2034,SC2154 # contrib/lib/common.sh sets $cache_dir
# Clang's flags for Intel's OpenMP runtime and its omp.h, which `contrib/fetch-mpi intel` installs.
# The library is named in full, since Debian has a link of the same name to LLVM's.
intel_runtime=$cache_dir/mpi/intel/lib/libiomp5.so
intel_openmp=(-fopenmp=libiomp5 "-I$cache_dir/mpi/intel/opt/compiler/include" "$intel_runtime"
    "-Wl,-rpath,${intel_runtime%/*}")
