AC_PREREQ([2.69])
AC_INIT([Weft], [0.1.0], [], [weft])
AC_CONFIG_SRCDIR([model/affinity/lanes.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_OPENMP
AC_CHECK_PROGS([FC], [gfortran], [no])
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# Before 2.34, glibc has these in libraries of their own.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([shm_open], [rt])

WEFT_NEED([HWLOC], [hwloc >= 2.2], [hwloc], [libhwloc-dev])
WEFT_NEED([NUMA], [numa], [libnuma], [libnuma-dev])
WEFT_NEED([JSON], [json-c >= 0.13], [json-c], [libjson-c-dev])
WEFT_NEED([ZLIB], [zlib], [zlib], [zlib1g-dev])
WEFT_NEED([SQLITE], [sqlite3], [SQLite], [libsqlite3-dev])
WEFT_NEED([GSL], [gsl], [GSL], [libgsl-dev])
WEFT_SLURM
WEFT_MPI
WEFT_PKG([PMIX], [pmix], [PMIx], [Open MPI ranks cannot check that other nodes run Weft])
WEFT_PKG([PAPI], [papi], [PAPI], [no hardware counters])
weft_papi=$($PKG_CONFIG --modversion papi 2>/dev/null | cut -d. -f1,2)
AC_DEFINE_UNQUOTED([PAPI_SONAME], ["${weft_papi:+libpapi.so.$weft_papi}"],
  [The name to load PAPI by; empty if it was not found.])
AC_DEFINE_UNQUOTED([PAPI_LIBDIR], ["$($PKG_CONFIG --variable=libdir papi 2>/dev/null)"],
  [Where to look for PAPI if the loader does not find it, as when it comes from a module.])
WEFT_PKG([DW], [libdw], [libdw], [call sites have no file and line])
WEFT_PKG([BLAS], [blas], [BLAS], [no DGEMM kernel in weft-varbench])
WEFT_PKG([CMOCKA], [cmocka], [CMocka], [make check runs no unit tests])
WEFT_FOUND([Fortran], [$FC], [HAVE_FC], [the Fortran module is installed as source only])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([

Weft $PACKAGE_VERSION will be installed in $prefix
$weft_summary
])
