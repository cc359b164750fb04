"""Other names for the binary."""

def _links(ctx):
    links = [ctx.actions.declare_symlink(name) for name in ctx.attr.names]
    for link in links:
        ctx.actions.symlink(output = link, target_path = ctx.attr.target)
    return DefaultInfo(files = depset(links), runfiles = ctx.runfiles(links))

shk_links = rule(
    doc = "Relative links to a file of this package, which may itself depend on them.",
    implementation = _links,
    attrs = {
        "names": attr.string_list(),
        "target": attr.string(),
    },
)
