# WEFT_FOUND(NAME, RESULT, CONDITIONAL, WHAT IS LOST WITHOUT IT)
# Records an optional piece, for Automake, for config.h and for the closing summary.
# RESULT is a shell word: "no", or what was found.
AC_DEFUN([WEFT_FOUND], [
  AM_CONDITIONAL([$3], [test "$2" != no])
  AS_IF([test "$2" = no],
    [weft_line="missing: $4"],
    [weft_line="$2"
     AC_DEFINE([$3], [1], [Define if $1 was found.])])
  weft_summary="$weft_summary
$(printf '  %-14s %s' '$1' "$weft_line")"
])

# WEFT_PKG(VARIABLE, MODULE, NAME, WHAT IS LOST WITHOUT IT)
# An optional pkg-config module. Sets VARIABLE_CFLAGS, VARIABLE_LIBS and HAVE_VARIABLE.
AC_DEFUN([WEFT_PKG], [
  PKG_CHECK_MODULES([$1], [$2], [weft_found=$($PKG_CONFIG --modversion "$2")], [weft_found=no])
  WEFT_FOUND([$3], [$weft_found], [HAVE_$1], [$4])
])

# WEFT_NEED(VARIABLE, MODULE, NAME, DEBIAN PACKAGE)
# A pkg-config module without which nothing builds.
AC_DEFUN([WEFT_NEED], [
  PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$3 was not found ($2); on Debian, install $4])])
  weft_summary="$weft_summary
$(printf '  %-14s %s' '$3' "$($PKG_CONFIG --modversion "$2")")"
])

# WEFT_MPI
# Sets MPI_CFLAGS and MPI_LIBS from the compiler wrapper. libweft.so uses neither.
AC_DEFUN([WEFT_MPI], [
  AC_ARG_VAR([MPICC], [MPI compiler wrapper, for the example programs and weft-varbench])
  AC_CHECK_PROGS([MPICC], [mpicc], [no])
  weft_found=no
  AS_IF([weft_words=$($MPICC -show 2>/dev/null)], [
    weft_found=$MPICC
    for weft_word in $weft_words; do
      AS_CASE([$weft_word],
        [-I*], [MPI_CFLAGS="$MPI_CFLAGS -isystem ${weft_word@%:@-I}"],
        [-L* | -l* | -Wl,* | -pthread], [MPI_LIBS="$MPI_LIBS $weft_word"])
    done])
  AC_SUBST([MPI_CFLAGS])
  AC_SUBST([MPI_LIBS])
  WEFT_FOUND([MPI], [$weft_found], [HAVE_MPI], [no example programs, no weft-varbench])
])
