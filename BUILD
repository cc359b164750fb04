load("//ci:rules.bzl", "shk_bundle")

# The layers. Each may be used by itself and by those above it: cli, transport, gpu, core.
package_group(
    name = "cli_and_above",
    packages = [
        "//",
        "//ci/...",
        "//cli/...",
        "//fuzz/...",
    ],
)

package_group(
    name = "transport_and_above",
    includes = [":cli_and_above"],
    packages = ["//transport/..."],
)

package_group(
    name = "gpu_and_above",
    includes = [":transport_and_above"],
    packages = ["//gpu/..."],
)

package_group(
    name = "core_and_above",
    includes = [":gpu_and_above"],
    packages = ["//core/..."],
)

shk_bundle(
    name = "bundled_libraries",
    libraries = [
        "//transport/mpi:libshakedown_mpich.so",
        "//transport/mpi:libshakedown_openmpi.so",
        "@libfabric//:lib/libfabric.so.1",
        "@openblas//:lib/libopenblas.so.0",
    ],
    visibility = [":gpu_and_above"],
)
