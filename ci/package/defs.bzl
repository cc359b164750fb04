"""The rule that makes the package."""

# A sanitizer's build is not for shipping, and gcc's would only be the same again.
PLAIN_BUILD_ONLY = select({
    "//ci/package:sanitized": ["@platforms//:incompatible"],
    "//third_party/toolchain:is_gcc": ["@platforms//:incompatible"],
    "//conditions:default": [],
})

def _link_without_rpath(ctx):
    """Removing an rpath afterwards would leave its length, and so the cache's, in the layout."""
    inputs = [
        cc_common.create_linker_input(
            owner = each.owner,
            libraries = depset(each.libraries),
            user_link_flags = [flag for flag in each.user_link_flags if not flag.startswith("-Wl,-rpath")],
        )
        for each in ctx.attr.main[CcInfo].linking_context.linker_inputs.to_list()
    ]
    toolchain = ctx.toolchains["@bazel_tools//tools/cpp:toolchain_type"]
    toolchain = getattr(toolchain, "cc", toolchain)
    return cc_common.link(
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
        linking_contexts = [cc_common.create_linking_context(linker_inputs = depset(inputs, order = "topological"))],
        name = ctx.label.name + "_program",
    ).executable

def _package(ctx):
    program = _link_without_rpath(ctx)
    arguments = ctx.actions.args()
    arguments.add(ctx.file._python)
    arguments.add("--archive", ctx.outputs.out)
    arguments.add("--program", program)
    arguments.add("--grammar", ctx.file._grammar)
    arguments.add("--no-efa", ctx.file._no_efa)
    arguments.add("--compilers", ctx.file._compilers)
    arguments.add_all("--prefixes", ctx.files.prefixes)
    arguments.add_all("--plugins", ctx.files.plugins)
    arguments.add_all("--documents", ctx.files.documents)
    arguments.add_all("--links", [link.basename for link in ctx.files.links])
    ctx.actions.run_shell(
        command = 'exec "$(<"$1")/bin/python" -B -m ci.package.pack "${@:2}"',
        arguments = [arguments],
        inputs = [program, ctx.file._python, ctx.file._grammar, ctx.file._no_efa, ctx.file._compilers] +
                 ctx.files._tooling + ctx.files.prefixes + ctx.files.plugins + ctx.files.documents,
        outputs = [ctx.outputs.out],
        mnemonic = "Package",
    )

shk_package = rule(
    doc = "A .tar.gz that runs wherever it is unpacked.",
    implementation = _package,
    attrs = {
        "documents": attr.label_list(allow_files = True, doc = "LICENSE among them. They keep their paths."),
        "links": attr.label(doc = "The program's other names."),
        "main": attr.label(providers = [CcInfo]),
        "out": attr.output(mandatory = True),
        "plugins": attr.label_list(allow_files = True),
        "prefixes": attr.label_list(allow_files = True, doc = "Where libraries are looked for, in order."),
        "_compilers": attr.label(allow_single_file = True, default = "@compilers//:prefix.txt"),
        "_grammar": attr.label(allow_single_file = True, default = ":grammar.json"),
        "_no_efa": attr.label(allow_single_file = True, default = ":libshk-no-efa.so"),
        "_python": attr.label(allow_single_file = True, default = "@python//:prefix.txt"),
        "_tooling": attr.label(default = ":tooling"),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
