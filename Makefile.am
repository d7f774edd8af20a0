# One non-recursive makefile. Each source folder has a Makemodule.am, which builds one library and
# lists in FOLDER_USES the other folders that it may use. tests/build/layers.bats enforces the lists.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) \
	$(HWLOC_CFLAGS) $(NUMA_CFLAGS) $(JSON_CFLAGS) $(ZLIB_CFLAGS) $(SQLITE_CFLAGS) $(GSL_CFLAGS) \
	$(SLURM_CFLAGS) $(CMOCKA_CFLAGS)

AM_CFLAGS = -std=c11 $(WARNING_CFLAGS) -fvisibility=hidden
AM_LDFLAGS = -Wl,--as-needed
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

plugindir = $(libdir)/slurm
exampledir = $(pkglibexecdir)/examples

# The libraries that require neither Slurm nor MPI, each before those that it uses. Programs link
# them all; a plugin lists the ones that it contains.
CORE_LIBS = \
	agent/shared/libshared.la \
	store/libstore.la \
	node/task/libtask.la \
	node/config/libconfig.la \
	node/ipc/libipc.la \
	node/proc/libproc.la \
	node/thread/libthread.la \
	node/power/rapl/librapl.la \
	node/power/libpower.la \
	node/topo/libtopo.la \
	node/sysfs/libsysfs.la \
	model/analysis/libanalysis.la \
	model/efficiency/libefficiency.la \
	model/interference/libinterference.la \
	model/balance/libbalance.la \
	model/criticality/offline/liboffline.la \
	model/power/libpower.la \
	model/criticality/libcriticality.la \
	model/slack/libslack.la \
	model/replay/libreplay.la \
	model/submit/libsubmit.la \
	model/sched/libsched.la \
	model/profile/libprofile.la \
	model/affinity/libaffinity.la \
	common/health/libhealth.la \
	common/io/json/libjson.la \
	common/io/libio.la \
	common/comment/libcomment.la \
	common/report/libreport.la \
	common/job/libjob.la \
	common/util/libutil.la

LDADD = $(CLI_LIBS) $(CORE_LIBS) $(CMOCKA_LIBS)

bin_PROGRAMS =
noinst_PROGRAMS =
pkglibexec_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
plugin_LTLIBRARIES =
include_HEADERS =
pkgconfig_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md CONTRIBUTING.md .clang-format .clang-tidy .luacheckrc \
	.shellcheckrc ruff.toml

include common/util/Makemodule.am
include common/job/Makemodule.am
include common/client/Makemodule.am
include common/report/Makemodule.am
include common/comment/Makemodule.am
include common/io/Makemodule.am
include common/io/json/Makemodule.am
include common/health/Makemodule.am

include model/affinity/Makemodule.am
include model/profile/Makemodule.am
include model/sched/Makemodule.am
include model/submit/Makemodule.am
include model/replay/Makemodule.am
include model/slack/Makemodule.am
include model/criticality/Makemodule.am
include model/power/Makemodule.am
include model/criticality/offline/Makemodule.am
include model/balance/Makemodule.am
include model/interference/Makemodule.am
include model/efficiency/Makemodule.am
include model/analysis/Makemodule.am

include node/sysfs/Makemodule.am
include node/topo/Makemodule.am
include node/power/Makemodule.am
include node/power/rapl/Makemodule.am
include node/proc/Makemodule.am
include node/thread/Makemodule.am
include node/config/Makemodule.am
include node/ipc/Makemodule.am
include node/task/Makemodule.am

include store/Makemodule.am

include agent/shared/Makemodule.am
include agent/Makemodule.am

include spank/Makemodule.am

include selector/Makemodule.am

include pmpi/Makemodule.am

include cli/Makemodule.am

include contrib/examples/Makemodule.am
include contrib/monitoring/Makemodule.am
include contrib/packaging/Makemodule.am
include contrib/varbench/Makemodule.am
include doc/Makemodule.am
include tests/bench/Makemodule.am
include tests/fuzz/Makemodule.am
include tests/programs/Makemodule.am
include tests/unit/Makemodule.am

# Automake does not relink a library when a file or another library leaves its list.
$(noinst_LTLIBRARIES) $(plugin_LTLIBRARIES) $(lua_LTLIBRARIES) $(lib_LTLIBRARIES): Makefile

# For contrib/lint.
LINT_FLAGS = -std=c11 -fopenmp $(DEFS) -I. $(AM_CPPFLAGS) $(MPI_CFLAGS) $(PMIX_CFLAGS) \
	$(PAPI_CFLAGS) $(BLAS_CFLAGS) -I$(top_srcdir)/pmpi/api
print-LINT_FLAGS:
	@echo $(LINT_FLAGS)
print-SELECTOR_LINT_FLAGS:
	@echo $(SELECTOR_CPPFLAGS) $(LINT_FLAGS)

# Scripts, guides and test data are distributed by folder, without what a build leaves in them.
dist-hook:
	cd $(srcdir) && find contrib doc tests -name '.?*' -prune -o -name __pycache__ -prune -o \
		-type f ! -name '*.o' ! -name '*.lo' ! -name '*.la' ! -name '*.log' ! -name '*.trs' \
		-print | while read -r file; do \
		head -c 4 "$$file" | grep -q '^.ELF' || echo "$$file"; done | \
		tar -cf - -T - | (cd $(abs_top_builddir) && tar -xf - -C $(distdir))

install-data-hook:
	rm -f $(DESTDIR)$(plugindir)/*weft.la $(DESTDIR)$(luadir)/*weft.la

uninstall-hook:
	rm -f $(DESTDIR)$(plugindir)/*weft.so $(DESTDIR)$(luadir)/*weft.so
