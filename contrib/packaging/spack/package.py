"""A Spack recipe for Weft. It is untried: no Spack has run it.

Copy it to packages/weft/ in a Spack repository, beside the tarball from `make dist`. Slurm should be
an external package, so that the plugins are built for the one that the cluster runs.
"""

from pathlib import Path

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Weft(AutotoolsPackage):
    """Slurm plugins and an MPI library that stripe jobs over sockets and measure their slack."""

    url = Path(__file__).with_name("weft-0.1.0.tar.gz").as_uri()
    manual_download = True

    version("0.1.0")

    variant("slurm", default=True, description="The SPANK plugin and the Lua scripts")
    variant("papi", default=True, description="Hardware counters")
    variant("examples", default=False, description="Example programs and weft-varbench")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("elfutils")
    depends_on("gsl")
    depends_on("hwloc@2.2:")
    depends_on("json-c@0.13:")
    depends_on("numactl")
    depends_on("pmix")
    depends_on("sqlite")
    depends_on("zlib-api")
    depends_on("slurm@22-05:", when="+slurm")
    depends_on("papi@6:", when="+papi")
    depends_on("mpi", when="+examples")

    def configure_args(self) -> list[str]:
        spec = self.spec
        arguments = [f"--with-slurm={spec['slurm'].prefix if spec.satisfies('+slurm') else 'no'}"]
        if spec.satisfies("+examples"):
            arguments.append(f"MPICC={spec['mpi'].mpicc}")
        return arguments
