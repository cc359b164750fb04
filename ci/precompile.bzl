"""A precompiled C++ header, for either compiler."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _precompiled_header(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    header = ctx.actions.declare_file(ctx.attr.name + ".h")
    ctx.actions.write(header, "".join(["#include <%s>\n" % name for name in ctx.attr.includes]))

    # Given -include NAME.h, each compiler looks beside it for a file of its own kind.
    is_clang = toolchain.compiler == "clang"
    compiled = ctx.actions.declare_file(header.basename + (".pch" if is_clang else ".gch"))
    own_flags = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"] if is_clang else []
    variables = cc_common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        output_file = compiled.path,
        source_file = header.path,
        system_include_directories = context.system_includes,
        use_pic = True,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.attr.copts + own_flags + ["-xc++-header"],
    )
    action = {"action_name": "c++-compile", "feature_configuration": features}
    ctx.actions.run(
        arguments = cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        # Keeps the sandbox's own path out of the result.
        env = {"PWD": "/proc/self/cwd"},
        executable = cc_common.get_tool_for_action(**action),
        inputs = depset([header], transitive = [context.headers]),
        mnemonic = "CppPrecompile",
        outputs = [compiled],
    )
    files = depset([header, compiled])

    # Compilers do not list the compiled header among their inputs, so a change to it would go
    # unnoticed unless it changed their command line.
    stamp = depset(["SHK_PRECOMPILED=%d" % hash(str([ctx.attr.version, ctx.attr.includes]))])
    return [
        DefaultInfo(files = files, runfiles = ctx.runfiles()),
        CcInfo(compilation_context = cc_common.create_compilation_context(defines = stamp, headers = files)),
    ]

precompiled_header = rule(
    doc = "Makes NAME.h. A target uses it by depending on this, and passing -include with its path.",
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(doc = "The flags of the targets that will use it."),
        "deps": attr.label_list(providers = [CcInfo]),
        "includes": attr.string_list(doc = "The headers to compile, from `deps`."),
        "version": attr.string(doc = "Anything that changes when those headers do."),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
