workspace(name = "shakedown")

load("//third_party:repositories.bzl", "shakedown_repositories")

shakedown_repositories()

register_toolchains("//third_party/toolchain:all")
