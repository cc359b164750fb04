FROM gcr.io/oss-fuzz-base/base-builder:v1
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/micromamba
COPY . $SRC/shakedown
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/shakedown
