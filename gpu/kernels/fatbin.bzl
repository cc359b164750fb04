"""Compiles CUDA kernels into an array that a C program can link."""

ARCHITECTURES = ["sm_70", "sm_80", "sm_90", "sm_100", "sm_120", "compute_70"]

def _fatbin(ctx):
    fatbin = ctx.actions.declare_file(ctx.label.name + ".fatbin")
    ctx.actions.run_shell(
        # One pass of the front end serves every architecture, and its PTX serves later ones.
        # Compression would need a driver from CUDA 12.4 on.
        command = """
            nvcc=$(<"$1") compilers=$(<"$2")
            export PATH=$nvcc/bin:/usr/bin:/bin CICC_PATH=$nvcc/nvvm/bin
            nvcc -fatbin -std=c++17 -O3 \\
              --dont-use-profile --libdevice-directory "$nvcc/nvvm/libdevice" \\
              -ccbin "$compilers/bin/x86_64-conda-linux-gnu-g++" \\
              -I. -I"$nvcc/targets/x86_64-linux/include" --no-compress \\
              -Wno-deprecated-gpu-targets -Werror all-warnings \\
              --gpu-architecture=compute_70 --gpu-code=%s \\
              -o "$4" "$3"
        """ % ",".join(ARCHITECTURES),
        arguments = [ctx.file._nvcc.path, ctx.file._compilers.path, ctx.file.src.path, fatbin.path],
        inputs = depset(
            [ctx.file._nvcc, ctx.file._compilers, ctx.file.src],
            transitive = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps],
        ),
        outputs = [fatbin],
        mnemonic = "Nvcc",
    )
    return DefaultInfo(files = depset([fatbin]))

fatbin = rule(
    doc = "Machine code for each supported GPU, and PTX, in NAME.fatbin.",
    implementation = _fatbin,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cu"], mandatory = True),
        "_compilers": attr.label(allow_single_file = True, default = "@compilers//:prefix.txt"),
        "_nvcc": attr.label(allow_single_file = True, default = "@nvcc//:prefix.txt"),
    },
)
