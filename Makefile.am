# One makefile builds everything. Each feature adds its files from a fragment in mk/.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) \
	$(HWLOC_CFLAGS) $(NUMA_CFLAGS) $(JSON_CFLAGS) $(ZLIB_CFLAGS) $(SQLITE_CFLAGS) $(GSL_CFLAGS) \
	$(SLURM_CFLAGS) $(CMOCKA_CFLAGS)

# Everything is hidden unless marked, and the linker drops what a target does not call. So a
# plugin can link a whole room and still need only the libraries behind the functions it uses.
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS) -fvisibility=hidden -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

plugindir = $(libdir)/slurm
exampledir = $(pkglibexecdir)/examples

noinst_LTLIBRARIES = cli/libcli.la spank/libtask.la node/libnode.la model/libmodel.la common/libcommon.la
common_libcommon_la_SOURCES =
model_libmodel_la_SOURCES =
node_libnode_la_SOURCES =
cli_libcli_la_SOURCES =

ROOMS = node/libnode.la model/libmodel.la common/libcommon.la

# What the command and the unit tests link.
LDADD = cli/libcli.la spank/libtask.la $(ROOMS) \
	$(HWLOC_LIBS) $(NUMA_LIBS) $(JSON_LIBS) $(ZLIB_LIBS) $(SQLITE_LIBS) $(GSL_LIBS) $(DW_LIBS) \
	$(CMOCKA_LIBS) -lm -ldl -lpthread

bin_PROGRAMS =
example_PROGRAMS =
noinst_PROGRAMS =
pkglibexec_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
plugin_LTLIBRARIES =
include_HEADERS =
pkgconfig_DATA =
dist_man_MANS =
dist_pkgdata_DATA =
BUILT_SOURCES = registry.h
CLEANFILES = registry.h
EXTRA_DIST = README.md CONTRIBUTING.md .clang-format .clang-tidy .shellcheckrc

UNIT_TESTS =
if HAVE_CMOCKA
check_PROGRAMS = $(UNIT_TESTS)
TESTS = $(UNIT_TESTS)
endif
AM_TESTS_ENVIRONMENT = TEST_SRCDIR='$(abs_top_srcdir)'; export TEST_SRCDIR;

# The parts that configure may leave out name themselves in these lists. registry.h holds each
# list as an X macro, from which the hosts build their tables.
COMMANDS =
SPANK_FEATURES =
PMPI_ACTIONS =
REPORT_SECTIONS =

registry.h: Makefile
	$(AM_V_GEN)list() { printf '#define %s(X)' "$$1"; shift; \
		for name; do printf ' X(%s)' "$$name"; done; echo; }; \
	{ list EACH_COMMAND $(COMMANDS); \
	  list EACH_SPANK_FEATURE $(SPANK_FEATURES); \
	  list EACH_PMPI_ACTION $(PMPI_ACTIONS); \
	  list EACH_REPORT_SECTION $(REPORT_SECTIONS); } >$@

include mk/base.am
include mk/lanes.am
include mk/spank.am
include mk/interposer.am
include mk/report.am
include mk/pairing.am
include mk/selector.am
include mk/criticality.am
include mk/balance.am
include mk/sharing.am
include mk/variability.am
include mk/site.am
include mk/fuzz.am

# For contrib/lint.
LINT_FLAGS = -std=c11 -fopenmp $(DEFS) -I. $(AM_CPPFLAGS) $(MPI_CFLAGS) $(PMIX_CFLAGS) \
	$(PAPI_CFLAGS) $(BLAS_CFLAGS) -I$(top_srcdir)/pmpi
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
	rm -f $(DESTDIR)$(plugindir)/*weft.la

uninstall-hook:
	rm -f $(DESTDIR)$(plugindir)/*weft.so
