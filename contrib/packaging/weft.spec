# rpmbuild -tb [--define 'slurm_source DIR'] weft-VERSION.tar.gz
# DIR is the unpacked source of the installed Slurm. Without it, weft-node and weft-controller are
# not built.

%{!?mpicc: %global mpicc %{_libdir}/openmpi/bin/mpicc}
%global slurm_release %(number=$(sed -n 's/^.define SLURM_VERSION_NUMBER *//p' %{_includedir}/slurm/slurm_version.h); printf '%%d.%%02d' $((number >> 16)) $((number >> 8 & 255)))
# A plugin must load under another Slurm to say so, even if that lacks some of its functions.
%undefine _hardened_build
%global _hardened_ldflags -Wl,-z,lazy
# Enterprise Linux's Open MPI provides its library under a name with a suffix.
%global __requires_exclude ^libmpi\\.so

Name:           weft
Version:        0.1.0
Release:        1%{?dist}
Summary:        Slack reports and load balancing for unmodified MPI programs
# The owner has not yet chosen a licence for the source. The binaries fall under the GPL because
# they link the GNU Scientific Library and are built on Slurm.
License:        GPL-3.0-or-later
Source0:        weft-%{version}.tar.gz

BuildRequires:  gcc gcc-gfortran make pkgconf
BuildRequires:  elfutils-devel gsl-devel hwloc-devel json-c-devel libcmocka-devel numactl-devel
BuildRequires:  openblas-devel openmpi-devel papi-devel pmix-devel sqlite-devel zlib-devel
BuildRequires:  slurm-devel
Recommends:     papi-libs

%description
The weft command, the MPI interposer libweft.so and its header. It requires
neither Slurm nor MPI.

%package spank
Summary:        Slurm SPANK plugin that binds jobs to lanes and measures their slack
Requires:       weft = %{version}-%{release}
Requires:       slurm >= %{slurm_release}, slurm < %{slurm_release}.999

%description spank
The SPANK plugin and its node agent, for the hosts that run slurmd, srun,
sbatch or salloc. It works with every micro version of one release of Slurm.

%package lua
Summary:        Lua scripts that stripe jobs on Slurm's own cons_tres
Requires:       weft-spank = %{version}-%{release}

%description lua
For the hosts that run slurmctld, srun, sbatch or salloc. They work with every
micro version of one release of Slurm.

%package node
Summary:        Slurm plugins that stripe jobs over every socket
Requires:       weft-spank = %{version}-%{release}

%description node
The select and cli_filter plugins, for every host that runs a Slurm daemon or
command. They disable themselves under any Slurm but the one they were built for.

%package controller
Summary:        Slurm controller plugins that pair striped jobs
Requires:       weft-node = %{version}-%{release}

%description controller
Admission, pairing and the profile store, for the hosts that run slurmctld.

%package examples
Summary:        Example MPI programs and a variability benchmark for Weft
Requires:       weft = %{version}-%{release}
Requires:       openmpi

%description examples
weft-varbench and three small programs, built with Open MPI.

%prep
%autosetup

%build
%configure --with-slurm %{?slurm_source:--with-slurm-source=%{slurm_source}} MPICC=%{mpicc}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete

%check
%make_build check

%files
%{_bindir}/weft
%{_includedir}/weft*
%{_libdir}/libweft*
%{_libdir}/weft
%{_libdir}/pkgconfig/weft.pc
%dir %{_libexecdir}/weft
%{_libexecdir}/weft/weft-keep-comment
%{_datadir}/bash-completion/completions/weft
%{_datadir}/weft
%{_datadir}/doc/weft
%{_mandir}/man?/weft*

%files spank
%{_libdir}/slurm/weft.so
%{_libexecdir}/weft/weft-agent

%files lua
%{_libexecdir}/weft/lua
%{_prefix}/lib/systemd/system/weft-site-table.*

%if %{defined slurm_source}
%files node
%{_libdir}/slurm/cli_filter_weft.so
%{_libdir}/slurm/select_cons_tres_weft.so

%files controller
%{_libdir}/slurm/controller_weft.so
%{_libdir}/slurm/job_submit_weft.so
%endif

%files examples
%{_bindir}/weft-varbench
%{_libexecdir}/weft/examples
