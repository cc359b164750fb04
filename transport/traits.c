#include "transport/traits.h"

#include <string.h>

static const shk_transport_traits_t table[] = {
    [SHK_TRANSPORT_VERBS] = {"verbs", NULL, SHK_TRANSPORT_VERBS, .needs_gpu = false},
    [SHK_TRANSPORT_FABRIC] = {"fabric", "libfabric", SHK_TRANSPORT_FABRIC, .needs_gpu = false},
    [SHK_TRANSPORT_MPI] = {"mpi", NULL, SHK_TRANSPORT_MPI, .needs_mpi_launch = true,
                           .chooses_own_nics = true},
    [SHK_TRANSPORT_NCCL] = {"nccl", NULL, SHK_TRANSPORT_NCCL, .chooses_own_nics = true,
                            .needs_gpu = true, .has_own_threads = true, .is_slow_to_connect = true},
    [SHK_TRANSPORT_AUTO] = {"auto", NULL, SHK_TRANSPORT_AUTO, .needs_gpu = false},
    [SHK_TRANSPORT_UNKNOWN] = {"", NULL, SHK_TRANSPORT_UNKNOWN, .needs_gpu = false},
};

const shk_transport_traits_t *shk_transport_traits(shk_transport_kind_t kind) {
  return &table[kind];
}

const shk_transport_traits_t *shk_transport_find(const char *name) {
  const shk_transport_traits_t *row = table;
  while (row->kind != SHK_TRANSPORT_UNKNOWN && strcmp(row->name, name) != 0) {
    row++;
  }
  return row;
}
