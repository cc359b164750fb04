"""The pinned MPI libraries and their launchers, set up as a site's module would."""

from runner import SANITIZER_ENV

NAMES = ("openmpi", "mpich", "intel_mpi")


class Mpi:
    def __init__(self, name, prefix):
        self.name = name
        self.prefix = prefix

    def env(self, interface="fab0"):
        """Puts this MPI first on the paths, and its traffic on TCP over that interface."""
        paths = {
            "PATH": f"{self.prefix}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "LD_LIBRARY_PATH": f"{self.prefix}/lib",
        }
        if self.name == "openmpi":
            return paths | {
                "OMPI_MCA_pml": "ob1",
                "OMPI_MCA_btl": "tcp,self",
                "OMPI_MCA_btl_tcp_if_include": interface,
                "OMPI_MCA_mpi_yield_when_idle": "1",
            }
        fabric = {"FI_PROVIDER": "tcp", "FI_TCP_IFACE": interface}
        if self.name == "mpich":
            return paths | fabric | {"MPIR_CVAR_CH4_NETMOD": "ofi"}
        intel = {"FI_PROVIDER_PATH": f"{self.prefix}/lib", "I_MPI_FABRICS": "ofi", "I_MPI_PIN": "0"}
        return paths | fabric | intel

    def mpirun(self, hosts, per_node=1):
        """For run(..., env=mpi.env(), via=cluster.head + mpi.mpirun(hosts))."""
        count = ["-n", str(len(hosts) * per_node)]
        if self.name != "openmpi":
            return ["mpirun", "-hosts", ",".join(hosts), "-ppn", str(per_node), *count]
        slots = ",".join(f"{host}:{per_node}" for host in hosts)
        options = ["--allow-run-as-root", "--bind-to", "none"]
        for name in ("LD_LIBRARY_PATH", *SANITIZER_ENV):
            options += ["-x", name]
        return ["mpirun", *options, "--host", slots, *count]
