# rpmbuild -tb --define 'slurm_source DIR' weft-VERSION.tar.gz
# DIR is the unpacked source of the installed Slurm.

%{!?slurm_source: %{error: name Slurm's unpacked source with --define 'slurm_source DIR'}}
%global slurm_version %(sed -n 's/^[[:space:]]*Version:[[:space:]]*//p' %{slurm_source}/META)
%{!?mpicc: %global mpicc %{_libdir}/openmpi/bin/mpicc}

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
BuildRequires:  slurm-devel = %{slurm_version}
Recommends:     papi-libs

%description
The weft command, the MPI interposer libweft.so, its header, and example
programs. It does not require Slurm.

%package node
Summary:        Slurm plugins that stripe jobs over every socket
Requires:       weft = %{version}-%{release}
Requires:       slurm = %{slurm_version}

%description node
The SPANK plugin and its node agent, and the select and cli_filter plugins.
Every host that runs slurmd, srun, sbatch or salloc needs them.

%package controller
Summary:        Slurm controller plugins that pair striped jobs
Requires:       weft-node = %{version}-%{release}

%description controller
Admission, pairing and the profile store, for the hosts that run slurmctld.

%prep
%autosetup

%build
%configure --with-slurm-source=%{slurm_source} MPICC=%{mpicc}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete

%check
%make_build check

%files
%{_bindir}/weft*
%{_includedir}/weft*
%{_libdir}/libweft*
%{_libdir}/weft
%{_libdir}/pkgconfig/weft.pc
%dir %{_libexecdir}/weft
%{_libexecdir}/weft/examples
%{_datadir}/bash-completion/completions/weft
%{_datadir}/weft
%{_datadir}/doc/weft
%{_mandir}/man?/weft*

%files node
%{_libdir}/slurm/cli_filter_weft.so
%{_libdir}/slurm/select_cons_tres_weft.so
%{_libdir}/slurm/weft.so
%{_libexecdir}/weft/weft-agent

%files controller
%{_libdir}/slurm/controller_weft.so
%{_libdir}/slurm/job_submit_weft.so
