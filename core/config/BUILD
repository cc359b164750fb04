load("//ci:rules.bzl", "shk_library", "shk_test")

package(default_visibility = ["//:core_and_above"])

shk_library(
    name = "shell",
    deps = [
        ":printable",
        "//core/base",
    ],
)

shk_library(
    name = "printable",
    deps = ["//core/base"],
)

shk_library(
    name = "quote",
    deps = [
        ":printable",
        "//core/base",
    ],
)

shk_library(
    name = "hostlist",
    srcs = [
        "hostlist.c",
        "hostlist_compress.c",
        "hostlist_expand.c",
    ],
    deps = [
        ":nameset",
        ":quote",
        "//core/base",
    ],
)

shk_library(
    name = "units",
    deps = [
        ":quote",
        "//core/base",
    ],
)

shk_library(
    name = "suggest",
    deps = [
        ":quote",
        "//core/base",
    ],
)

shk_library(
    name = "comma_list",
    deps = [
        ":quote",
        "//core/base",
    ],
)

shk_library(
    name = "ranklist",
    deps = [
        ":comma_list",
        ":units",
        "//core/base",
    ],
)

shk_library(
    name = "textfile",
    deps = [
        ":units",
        "//core/base",
    ],
)

shk_library(
    name = "yaml_file",
    deps = [
        ":suggest",
        ":textfile",
        "@libyaml",
    ],
)

shk_library(
    name = "hostfile",
    deps = [
        ":hostlist",
        ":suggest",
        ":textfile",
        ":units",
        "//core/base",
    ],
)

shk_library(
    name = "switches",
    srcs = [],
    deps = ["//core/base"],
)

shk_test(
    name = "config_test",
    deps = [
        ":hostfile",
        ":ranklist",
        ":suggest",
        ":units",
    ],
)

shk_library(
    name = "nameset",
    deps = ["//core/base"],
)

shk_library(
    name = "csv",
    srcs = [
        "csv.c",
        "csv_number.c",
    ],
    deps = [
        ":quote",
        "//core/base",
    ],
)

shk_library(
    name = "link_rate",
    deps = [
        ":quote",
        "//core/base",
    ],
)

shk_library(
    name = "topology",
    srcs = [
        "slurm_conf.c",
        "slurm_conf.h",
        "slurm_topology.c",
        "slurm_topology.h",
        "topology.c",
        "topology_csv.c",
        "topology_graph.c",
        "topology_graph.h",
        "topology_ibnetdiscover.c",
        "topology_links.c",
        "topology_slurm.c",
        "topology_slurm_yaml.c",
        "topology_switches.c",
        "topology_view.h",
    ],
    hdrs = [
        "topology.h",
        "topology_links.h",
    ],
    deps = [
        ":comma_list",
        ":csv",
        ":hostlist",
        ":link_rate",
        ":nameset",
        ":quote",
        ":suggest",
        ":switches",
        ":textfile",
        ":units",
        ":yaml_file",
        "//core/base",
    ],
)

shk_test(
    name = "topology_test",
    deps = [
        ":csv",
        ":topology",
    ],
)

shk_library(
    name = "lines",
    deps = [
        ":textfile",
        "//core/base",
    ],
)
