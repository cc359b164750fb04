/* The names of the libraries that are loaded at run time, in order of preference. Each macro is an
 * array initialiser's contents, for shk_library_open(). libfabric and MPI have loaders of their
 * own. */
#ifndef CORE_BASE_SONAMES_H
#define CORE_BASE_SONAMES_H

#define SHK_SONAMES_CUDA "libcuda.so.1", NULL
#define SHK_SONAMES_NVML "libnvidia-ml.so.1", NULL
#define SHK_SONAMES_NCCL "libnccl.so.2", NULL

/* 12 comes first, since 13 needs a newer driver and has dropped the oldest GPUs. */
#define SHK_SONAMES_CUBLAS "libcublas.so.12", "libcublas.so.13", "libcublas.so.11", NULL

/* On Red Hat's systems the plain name is a build without threads. */
#define SHK_SONAMES_OPENBLAS "libopenblasp.so.0", "libopenblas.so.0", NULL

#endif
