# WEFT_SLURM
# Finds Slurm's headers (for the SPANK plugin) and its source (for the controller's plugins).
AC_DEFUN([WEFT_SLURM], [
  AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX], [build against the Slurm installed in PREFIX])],
    [], [with_slurm=check])
  AC_ARG_WITH([slurm-source],
    [AS_HELP_STRING([--with-slurm-source=DIR],
      [that Slurm's unpacked source; enables the select, job_submit and cli_filter plugins])],
    [], [with_slurm_source=no])

  AS_CASE([$with_slurm], [yes | no | check | /usr], [], [
    AS_IF([test -f "$with_slurm/include/slurm/spank.h"], [],
      [AC_MSG_ERROR([--with-slurm: $with_slurm/include/slurm/spank.h does not exist])])
    SLURM_CFLAGS="-isystem $with_slurm/include"
    SLURM_LDFLAGS="-L$with_slurm/lib -L$with_slurm/lib64"])

  weft_slurm=no
  AS_IF([test "$with_slurm" != no], [
    weft_cppflags=$CPPFLAGS
    CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS"
    AC_CHECK_HEADER([slurm/spank.h], [
      AC_COMPUTE_INT([weft_number], [SLURM_VERSION_NUMBER], [@%:@include <slurm/slurm.h>])
      weft_slurm=$(printf '%d.%02d.%d' \
        $((weft_number >> 16)) $((weft_number >> 8 & 255)) $((weft_number & 255)))
      AC_DEFINE_UNQUOTED([WEFT_SLURM_VERSION], ["$weft_slurm"], [The Slurm built against.])],
      [AS_IF([test "$with_slurm" != check],
        [AC_MSG_ERROR([slurm/spank.h was not found; on Debian, install libslurm-dev])])])
    CPPFLAGS=$weft_cppflags])
  WEFT_FOUND([Slurm], [$weft_slurm], [HAVE_SLURM], [no plugins (--with-slurm=PREFIX)])

  weft_source=no
  AS_IF([test "$with_slurm_source" != no], [
    AS_IF([test -f "$with_slurm_source/src/slurmctld/slurmctld.h"], [],
      [AC_MSG_ERROR([--with-slurm-source: $with_slurm_source is not a Slurm source tree])])
    weft_source=$(cd "$with_slurm_source" && pwd)
    weft_meta=$(sed -n 's/^@<:@ 	@:>@*Version:@<:@ 	@:>@*//p' "$weft_source/META")
    AS_IF([test "$weft_meta" = "$weft_slurm"], [],
      [AC_MSG_ERROR([--with-slurm-source holds Slurm $weft_meta, the headers say $weft_slurm])])
    weft_cppflags=$CPPFLAGS
    CPPFLAGS="-I$srcdir $SLURM_CFLAGS $CPPFLAGS"
    AC_PREPROC_IFELSE([AC_LANG_SOURCE([[@%:@include "selector/compat/releases.h"]])], [],
      [AC_MSG_ERROR([the select plugin has not been checked against Slurm $weft_slurm, and could
crash slurmctld. Omit --with-slurm-source to build everything else.])])
    CPPFLAGS=$weft_cppflags
    AC_SUBST([SLURM_SOURCE], [$weft_source])])
  WEFT_FOUND([Slurm source], [$weft_source], [HAVE_SLURM_SOURCE],
    [no lane allocation or pairing (--with-slurm-source=DIR)])

  AC_SUBST([SLURM_CFLAGS])
  AC_SUBST([SLURM_LDFLAGS])
])
